"""T-REX's hyperparameters: the reward model's, beside those of SAC or of PPO."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from tuner.config.base import AgentKwargs, Hyperparams, weight_count
from tuner.config.fields import Count, DemoEpisodes, Fraction, HiddenDims, NonNegative, Rate
from tuner.config.ppo import PPOAgentKwargs, PPOHyperparams
from tuner.config.sac import SACAgentKwargs, SACHyperparams

MAX_BATCH_STEPS = 2**18


class RewardModelKwargs(AgentKwargs):
    demo_episodes: DemoEpisodes
    """Episodes that the checkpoints share, at least one each, or the most from a dataset."""
    demo_noise: Fraction
    """Deviation of the first checkpoint's actions, within -1 to 1, or its share of random ones."""
    max_snippet_length: Count
    """Steps in the longest snippet."""
    min_snippet_length: Count
    """Steps in the shortest."""
    pair_batch_size: Count
    """Pairs of snippets in an update of the reward model."""
    pair_count: Annotated[Count, Field(le=10**7)]
    """Pairs that are drawn, each from two episodes of different rank."""
    pair_ending_share: Fraction
    """The share of pairs in which a snippet may reach past a real ending, and earn nothing."""
    pair_margin: Fraction
    """The least share of all ranks between a pair's two episodes. Neighbours' order is unsure."""
    reward_model_count: Annotated[Count, Field(le=64)]
    """Networks in the ensemble. Each learns from its own pairs, and the reward is their mean."""
    reward_model_epochs: Annotated[Count, Field(le=1000)]
    """Passes over the pairs."""
    reward_model_hidden_dims: HiddenDims
    """Width of each hidden layer, which is ReLU."""
    reward_model_lr: Rate
    """Adam's rate for the reward model."""
    reward_model_normalization: bool
    """Standardise its inputs, and scale its rewards to about 1, on the demonstrations."""
    reward_model_pruning: Fraction
    """An input is dropped if its weights end up below this share of the most heeded input's."""
    reward_model_sparsity: NonNegative
    """Weight of the sum of its weights' sizes in its loss, so that it heeds few of its inputs."""
    snippet_stride: Count
    """A snippet keeps one observation in so many."""

    @model_validator(mode="after")
    def _snippets_fit(self) -> Self:
        if self.min_snippet_length > self.max_snippet_length:
            raise ValueError(
                f"min_snippet_length is {self.min_snippet_length}, more than max_snippet_length, "
                f"{self.max_snippet_length}"
            )
        if (steps := self.pair_batch_size * self.pair_width) > MAX_BATCH_STEPS:
            raise ValueError(
                f"pair_batch_size pairs of max_snippet_length have {steps:,} observations, over "
                f"the limit of {MAX_BATCH_STEPS:,}"
            )
        return self

    @property
    def pair_width(self) -> int:
        """The most observations in a pair."""
        return 2 * -(-self.max_snippet_length // self.snippet_stride)


class RankingHyperparams(Hyperparams):
    """What the reward model adds to either learner's."""

    agent_kwargs: RewardModelKwargs

    demonstrations: ClassVar = "ranked"

    @property
    def cycle_seconds(self) -> float:
        return max(super().cycle_seconds, self._fitting_cost() / 1e6)

    def learning_cost(self) -> float:
        labelling = 100 / self.rollout_size + self._sample_cost() / 3
        fitting = self._fitting_cost() / self.runner_kwargs.total_steps
        return super().learning_cost() + labelling + fitting

    def gpu_cost(self) -> float:
        fitting = 200 * self._fitting_updates() / self.runner_kwargs.total_steps
        return super().gpu_cost() + 200 / self.rollout_size + fitting

    def _sample_cost(self) -> float:
        agent = self.agent_kwargs
        return agent.reward_model_count * weight_count(agent.reward_model_hidden_dims) / 14_000

    def _fitting_updates(self) -> float:
        agent = self.agent_kwargs
        return agent.reward_model_epochs * agent.pair_count / agent.pair_batch_size

    def _fitting_cost(self) -> float:
        rows = self.agent_kwargs.pair_batch_size * self.agent_kwargs.pair_width
        return self._fitting_updates() * (100 + rows * self._sample_cost())


class TREXAgentKwargs(RewardModelKwargs, SACAgentKwargs):
    pass


class TREXHyperparams(RankingHyperparams, SACHyperparams):
    agent_kwargs: TREXAgentKwargs


class TREXPPOAgentKwargs(RewardModelKwargs, PPOAgentKwargs):
    pass


class TREXPPOHyperparams(RankingHyperparams, PPOHyperparams):
    agent_kwargs: TREXPPOAgentKwargs

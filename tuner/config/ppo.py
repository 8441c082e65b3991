"""PPO's hyperparameters. The names and meanings are rsl_rl's wherever it has the setting."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from tuner.config.base import AgentKwargs, Hyperparams, weight_count
from tuner.config.fields import AnyCase, Count, Fraction, NonNegative, Positive, Rate

MIN_ADAPTIVE_RATE, MAX_ADAPTIVE_RATE = 1e-5, 1e-2


class PPOAgentKwargs(AgentKwargs):
    actor_noise_std: Annotated[Positive, Field(le=50)]
    """Initial standard deviation of continuous actions. It is learned from there."""
    batch_count: Count
    """Minibatches that each epoch cuts the shuffled rollout into. The remainder is dropped."""
    clip_ratio: Positive
    """How far the probability ratio may move from 1 before its gradient stops."""
    entropy_coeff: NonNegative
    """Weight of the entropy bonus."""
    epoch_count: Annotated[Count, Field(le=1000)]
    """Passes over each rollout."""
    gae_lambda: Fraction
    """λ of generalised advantage estimation."""
    gradient_clip: Positive
    """Largest norm of the gradient, over actor and critic together."""
    initial_episode_steps: Annotated[Count, Field(le=10**9)] | None
    """Training episodes are cut at random, after this many steps on average at first."""
    learning_rate: Rate
    """Adam's initial rate."""
    reward_normalization: bool
    """Divide rewards by the running deviation of the discounted return."""
    schedule: Annotated[Literal["fixed", "linear", "adaptive"], AnyCase]
    """The rate stays, falls to zero over the run, or is steered to `target_kl`."""
    target_kl: Positive
    """KL divergence from the rollout's policy that the adaptive schedule aims at."""
    value_clipping: bool
    """Stop the value loss's gradient once a prediction has moved by `clip_ratio`."""
    value_coeff: NonNegative
    """Weight of the value loss."""


class PPOHyperparams(Hyperparams):
    agent_kwargs: PPOAgentKwargs

    learner: ClassVar = "ppo"

    @property
    def initial_episode_steps(self) -> int | None:
        return self.agent_kwargs.initial_episode_steps

    @property
    def minibatch_size(self) -> int:
        return self.rollout_size // self.agent_kwargs.batch_count

    @model_validator(mode="after")
    def _minibatches_are_not_empty(self) -> Self:
        if self.minibatch_size == 0:
            raise ValueError(
                f"batch_count is {self.agent_kwargs.batch_count}, more than the "
                f"{self.rollout_size} transitions in a rollout "
                "(environment_count × num_steps_per_env)"
            )
        return self

    def idle_names(self) -> set[str]:
        adapts = self.agent_kwargs.schedule == "adaptive"
        return super().idle_names() | (set() if adapts else {"target_kl"})

    def learning_cost(self) -> float:
        agent = self.agent_kwargs
        weights = weight_count(agent.actor_hidden_dims) + weight_count(agent.critic_hidden_dims)
        per_update = 150 + weights / 1500
        per_sample = weights / 14_000
        return agent.epoch_count * (per_sample + per_update / self.minibatch_size)

    def gpu_cost(self) -> float:
        agent = self.agent_kwargs
        per_update = 50 + 17 * (len(agent.actor_hidden_dims) + len(agent.critic_hidden_dims))
        cycle = 3000 + agent.epoch_count * agent.batch_count * per_update
        return cycle / self.rollout_size + self.learning_cost() / 100

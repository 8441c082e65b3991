"""GAIL's hyperparameters: PPO's, and the discriminator's under the names that imitation has."""

from typing import Annotated, ClassVar

from pydantic import Field

from tuner.config.base import weight_count
from tuner.config.fields import (
    Count,
    DemoEpisodes,
    HiddenDims,
    NonNegative,
    Rate,
)
from tuner.config.ppo import PPOAgentKwargs, PPOHyperparams


class GAILAgentKwargs(PPOAgentKwargs):
    demo_batch_size: Annotated[Count, Field(le=2**16)]
    """The expert's transitions in a discriminator update. It has as many of the generator's."""
    demo_episodes: DemoEpisodes
    """Episodes that the expert plays, or the most that are taken from a dataset."""
    disc_hidden_dims: HiddenDims
    """Width of each of the discriminator's hidden layers, which are ReLU."""
    disc_input_noise: NonNegative
    """Deviation of the noise on its inputs as it learns. It falls to zero over the run."""
    disc_input_normalization: bool
    """Standardise its inputs with the running mean and deviation of both sides' transitions."""
    disc_lr: Rate
    """Adam's rate for the discriminator."""
    gen_replay_buffer_capacity: Count
    """The generator's latest transitions, from which the discriminator's batches are drawn."""
    n_disc_updates_per_round: Annotated[Count, Field(le=10_000)]
    """Discriminator updates after each rollout."""
    stray_margin: NonNegative | None
    """Episodes end so many of the expert's ranges outside its range of any observed value."""


class GAILHyperparams(PPOHyperparams):
    agent_kwargs: GAILAgentKwargs

    demonstrations: ClassVar = "expert"

    @property
    def replay_capacity(self) -> int:
        """No more than the whole run can fill."""
        steps = self.runner_kwargs.total_steps + self.environments
        return min(self.agent_kwargs.gen_replay_buffer_capacity, steps)

    @property
    def kept_transitions(self) -> int:
        return super().kept_transitions + self.replay_capacity

    def learning_cost(self) -> float:
        agent = self.agent_kwargs
        per_sample = weight_count(agent.disc_hidden_dims) / 14_000 + 0.1
        per_update = 80 + 2 * agent.demo_batch_size * per_sample
        per_round = 500 + agent.n_disc_updates_per_round * per_update
        return super().learning_cost() + per_round / self.rollout_size + per_sample / 3

    def gpu_cost(self) -> float:
        per_round = 800 + 100 * self.agent_kwargs.n_disc_updates_per_round
        return super().gpu_cost() + per_round / self.rollout_size

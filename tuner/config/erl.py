"""ERL's hyperparameters: those of its SAC learner, and the population's."""

import math
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tuner.config.base import MAX_ENVIRONMENTS, PHYSICS_COST, weight_count
from tuner.config.fields import Count, Fraction, NonNegative, Positive, Whole
from tuner.config.sac import SoftAgentKwargs, SoftHyperparams


class ERLAgentKwargs(SoftAgentKwargs):
    crossover_rate: Fraction
    """The chance that a tournament's winner is crossed with another."""
    elite_fraction: Fraction
    """The share of the population that survives unchanged. It is at least one member."""
    frameskip: Annotated[Count, Field(le=1000)]
    """The environment's steps for which an action is kept. Together they count as one step."""
    gradperstep: Annotated[Positive, Field(le=1000)]
    """The learner's updates for each step, whoever took it."""
    mutation_fraction: Fraction
    """The largest share of a matrix's weights that a mutation picks and changes one by one."""
    mutation_noise: Annotated[NonNegative, Field(le=10)]
    """Typical deviation of the noise that a mutation adds to all weights, beside their size."""
    mutation_rate: Fraction
    """The chance that an offspring is mutated."""
    mutation_strength: Annotated[NonNegative, Field(le=100)]
    """Deviation of an ordinary change of one of those, as a share of the weight."""
    popsize: Annotated[Whole, Field(le=1000)]
    """Actors in the population. With none, the learner is alone."""
    rollsize: Annotated[Whole, Field(le=1000)]
    """Episodes that the learner explores in a generation. With none, there is only evolution."""


class ERLHyperparams(SoftHyperparams):
    agent_kwargs: ERLAgentKwargs

    @model_validator(mode="after")
    def _players_fit(self) -> Self:
        if not 1 <= self.environments <= MAX_ENVIRONMENTS:
            raise ValueError(
                f"(popsize + rollsize) × environment_count is {self.environments:,}, and must be "
                f"from 1 to {MAX_ENVIRONMENTS:,}"
            )
        return self

    @property
    def environments(self) -> int:
        """`environment_count` for each member, and for each of the learner's episodes."""
        return (self.agent_kwargs.popsize + self.agent_kwargs.rollsize) * super().environments

    @property
    def frameskip(self) -> int:
        return self.agent_kwargs.frameskip

    def updates_between(self, start: int, stop: int) -> int:
        return math.floor(stop * self.updates_per_step) - math.floor(start * self.updates_per_step)

    @property
    def updates_per_step(self) -> float:
        return self.agent_kwargs.gradperstep if self.agent_kwargs.rollsize else 0.0

    def learner_values(self) -> dict[str, Any]:
        updates = max(1, round(self.agent_kwargs.gradperstep * self.rollout_size))
        own = {"environment_count": self.environments, "batch_count": updates}
        return self.flat() | own | {"initial_episode_steps": None}

    def learning_cost(self) -> float:
        return super().learning_cost() + self._acting_cost()

    def gpu_cost(self) -> float:
        return super().gpu_cost() + self._acting_cost()

    def _acting_cost(self) -> float:
        agent = self.agent_kwargs
        members = weight_count(agent.actor_hidden_dims) / 8000 / self.env_kwargs.environment_count
        return members + 60 / self.environments + PHYSICS_COST * (agent.frameskip - 1)

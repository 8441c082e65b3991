"""SAC's hyperparameters."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from tuner.config.base import AgentKwargs, Hyperparams, weight_count
from tuner.config.fields import AnyCase, Count, NonNegative, Number, Positive, Rate, Whole


class SoftAgentKwargs(AgentKwargs):
    """All of SAC's but how often it updates, which ERL says in its own way."""

    actor_delay: Annotated[Count, Field(le=1000)]
    """Critic updates for each update of the actor and the temperature."""
    actor_lr: Rate
    """Adam's initial rate for the actor."""
    alpha: NonNegative
    """The temperature: entropy's weight beside scaled rewards. Under `auto_alpha`, its start."""
    alpha_lr: Rate
    """Adam's rate for the temperature's logarithm."""
    auto_alpha: bool
    """Learn the temperature, so that the policy's entropy meets `target_entropy`."""
    batch_size: Annotated[Count, Field(le=2**16)]
    """Transitions in an update, drawn uniformly from the replay buffer."""
    buffer_size: Count
    """Transitions that the replay buffer keeps. The oldest go first."""
    critic_layer_norm: bool
    """Standardise each hidden layer of the critics before its activation."""
    critic_lr: Rate
    """Adam's initial rate for the critics."""
    initial_target_entropy: Number | None
    """The target starts here and moves evenly to `target_entropy`. With null it starts there."""
    learning_starts: Whole
    """Environment steps of warm-up, before the first update."""
    return_steps: Annotated[Count, Field(le=100)]
    """Rewards that the critics' targets sum before they bootstrap."""
    reward_floor: Number | None
    """Lower rewards are raised to this for learning. Reported returns are not."""
    reward_scale: Positive
    """Rewards are multiplied by this for learning, after the floor."""
    schedule: Annotated[Literal["fixed", "linear"], AnyCase]
    """The actor's and critics' rates stay, or fall to zero over the run."""
    target_entropy: Number | None
    """Of actions scaled to the range -1 to 1. Null is minus the number of action dimensions."""
    tau: Annotated[Positive, Field(le=1)]
    """The share of the way that the target critics move to the critics in each update."""
    warmup_actions: Annotated[Literal["uniform", "policy"], AnyCase]
    """What acts during warm-up: uniform noise, or the untrained policy."""

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.actor_activations[-1] != "linear":
            raise ValueError("actor_activations must end in linear: SAC applies tanh by itself")
        if self.auto_alpha and self.alpha == 0:
            raise ValueError("alpha must be above 0 under auto_alpha, which learns its logarithm")
        return self


class SoftHyperparams(Hyperparams):
    agent_kwargs: SoftAgentKwargs

    learner: ClassVar = "sac"
    takes_discrete_actions: ClassVar = False

    def updates_between(self, start: int, stop: int) -> int:
        """That the steps from `start` to `stop` earn, once the warm-up is over."""
        raise NotImplementedError

    @property
    def updates_per_step(self) -> float:
        raise NotImplementedError

    def with_values(self, changes: Mapping[str, Any]) -> Self:
        """A run that is shortened also has its warm-up cut to a fifth of it, unless that is set."""
        changed = super().with_values(changes)
        steps = changed.runner_kwargs.total_steps
        if steps >= self.runner_kwargs.total_steps or "learning_starts" in changes:
            return changed
        return changed.with_values({"learning_starts": min(self.idle_steps, steps // 5)})

    @property
    def idle_steps(self) -> int:
        return self.agent_kwargs.learning_starts

    @property
    def kept_transitions(self) -> int:
        """`buffer_size`, or as many transitions as the whole run has if that is fewer."""
        count = self.environments
        steps = count * math.ceil(self.runner_kwargs.total_steps / count)
        return min(self.agent_kwargs.buffer_size, steps)

    def idle_names(self) -> set[str]:
        tuning = {"alpha_lr", "initial_target_entropy", "target_entropy"}
        return super().idle_names() | (set() if self.agent_kwargs.auto_alpha else tuning)

    def learning_cost(self) -> float:
        agent = self.agent_kwargs
        actor, critic = map(weight_count, (agent.actor_hidden_dims, agent.critic_hidden_dims))
        # Passes through a network: a backward pass counts as two, and there are two critics.
        weights = actor + 8 * critic + (3 * actor + 4 * critic) / agent.actor_delay
        per_sample = weights / 105_000 * (1.5 if agent.critic_layer_norm else 1)
        per_update = 130 + 100 / agent.actor_delay + agent.batch_size * per_sample
        return per_update * self.updates_per_step

    def gpu_cost(self) -> float:
        agent = self.agent_kwargs
        layers = len(agent.actor_hidden_dims) + len(agent.critic_hidden_dims)
        per_update = (45 + 17 * layers) * (1 + 1 / agent.actor_delay)
        launches = 400 / self.rollout_size + per_update * self.updates_per_step
        return launches + self.learning_cost() / 100


class SACAgentKwargs(SoftAgentKwargs):
    batch_count: Annotated[Count, Field(le=2**20)]
    """Updates after every `num_steps_per_env` steps of all environments."""
    initial_episode_steps: Annotated[Count, Field(le=10**9)] | None
    """Training episodes are cut at random, after this many steps on average at first."""


class SACHyperparams(SoftHyperparams):
    agent_kwargs: SACAgentKwargs

    @property
    def initial_episode_steps(self) -> int | None:
        return self.agent_kwargs.initial_episode_steps

    def updates_between(self, start: int, stop: int) -> int:
        return math.ceil(self.agent_kwargs.batch_count * (stop - start) / self.rollout_size)

    @property
    def updates_per_step(self) -> float:
        return self.agent_kwargs.batch_count / self.rollout_size

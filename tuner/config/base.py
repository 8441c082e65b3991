"""What every algorithm's hyperparameters share: three sections of uniquely named values."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from tuner.config.fields import Activation, Count, Fraction, HiddenDims, Wrapper
from tuner.errors import InputError, did_you_mean

PHYSICS_COST = 30.0
"""Microseconds that simulating a step usually takes."""
MAX_ENVIRONMENTS, MAX_ROLLOUT = 2**16, 2**22
FACTORY = "<factory>"
"""Stands for the id of an environment that a function makes."""
NETWORKS = ("actor", "critic")
NOT_SEARCHED = ("total_steps", "gym_kwargs", "wrappers", "demo_episodes", "demo_noise")
"""The values that are the same in all trials of a study."""


def weight_count(hidden_dims: list[int]) -> int:
    """Of a network, roughly: 32 stands in for the sizes of observation and action together."""
    return sum(inputs * outputs for inputs, outputs in pairwise([32, *hidden_dims]))


class Section(BaseModel):
    """No field has a default: a preset is complete, so no later release can change its meaning."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class EnvKwargs(Section):
    environment_count: Annotated[Count, Field(le=MAX_ENVIRONMENTS)]
    """Environments stepped together."""
    gym_kwargs: dict[str, JsonValue]
    """Arguments for `gymnasium.make`."""
    wrappers: Annotated[list[Wrapper], Field(max_length=100)]
    """Gymnasium wrappers, the innermost first."""


class RunnerKwargs(Section):
    num_steps_per_env: Count
    """Steps that every environment takes between two rounds of learning."""
    total_steps: Annotated[Count, Field(ge=10, le=10**12)]
    """Environment steps in a run, summed over the environments."""


class AgentKwargs(Section):
    action_scaling: bool
    """Map the actor's range of -1 to 1 onto the action bounds. Actions are clipped either way."""
    actor_activations: list[Activation]
    """One per hidden layer, then the output's."""
    actor_hidden_dims: HiddenDims
    """Width of each hidden layer."""
    actor_input_normalization: bool
    """Standardise the actor's observations with their running mean and deviation."""
    critic_activations: list[Activation]
    """One per hidden layer, then the output's."""
    critic_hidden_dims: HiddenDims
    """Width of each hidden layer."""
    critic_input_normalization: bool
    """Standardise the critic's observations with their running mean and deviation."""
    gamma: Fraction
    """Discount factor."""
    mixed_precision: bool
    """Let hidden layers compute in bfloat16, where their size and the processor make it faster."""

    @model_validator(mode="after")
    def _one_activation_per_layer(self) -> Self:
        for network in NETWORKS:
            layers = len(getattr(self, f"{network}_hidden_dims")) + 1
            given = len(getattr(self, f"{network}_activations"))
            if given != layers:
                raise ValueError(
                    f"{network}_activations has {given} entries but needs {layers}: one for each "
                    f"of {network}_hidden_dims and one for the output"
                )
        return self


class Hyperparams(Section):
    env_kwargs: EnvKwargs
    runner_kwargs: RunnerKwargs
    agent_kwargs: AgentKwargs

    learner: ClassVar[Literal["ppo", "sac"]]
    """The algorithm that this one is, or is built on."""
    takes_discrete_actions: ClassVar[bool] = True
    demonstrations: ClassVar[Literal["expert", "ranked"] | None] = None
    """The kind that it learns from, in place of the environment's rewards."""

    @property
    def environments(self) -> int:
        """How many are stepped together."""
        return self.env_kwargs.environment_count

    @property
    def frameskip(self) -> int:
        """The environment's steps for which the policy keeps to one action."""
        return 1

    @property
    def initial_episode_steps(self) -> int | None:
        """None leaves training episodes whole."""
        return None

    @property
    def rollout_size(self) -> int:
        return self.environments * self.runner_kwargs.num_steps_per_env

    @property
    def kept_transitions(self) -> int:
        """How many the learner holds at once."""
        return self.rollout_size

    @property
    def idle_steps(self) -> int:
        """Environment steps before learning starts."""
        return 0

    def next_rollout_length(self, steps_taken: int) -> int:
        """`num_steps_per_env`, or fewer if the run ends first."""
        runner, count = self.runner_kwargs, self.environments
        return min(runner.num_steps_per_env, math.ceil((runner.total_steps - steps_taken) / count))

    @model_validator(mode="after")
    def _rollout_fits(self) -> Self:
        if self.rollout_size > MAX_ROLLOUT:
            raise ValueError(
                f"environment_count × num_steps_per_env is {self.rollout_size:,}, "
                f"over the limit of {MAX_ROLLOUT:,}"
            )
        return self

    @property
    def cycle_seconds(self) -> float:
        """Roughly what learning from one rollout takes."""
        return self.rollout_size * self.learning_cost() / 1e6

    def learning_cost(self) -> float:
        """Roughly the microseconds that one CPU core spends learning, per environment step."""
        raise NotImplementedError

    def gpu_cost(self) -> float:
        """The same on a GPU, whose time goes mostly into starting small kernels."""
        raise NotImplementedError

    @classmethod
    def parse(cls, preset: Any) -> Self:
        """Validate a preset, or raise an `InputError` that says what is wrong with it."""
        try:
            return cls.model_validate(preset)
        except ValidationError as error:
            raise InputError(cls._explain(error)) from None

    @classmethod
    def from_flat(cls, values: Mapping[str, Any]) -> Self:
        preset: dict[str, dict[str, Any]] = {section: {} for section in cls.model_fields}
        for name, section in cls._sections().items():
            preset[section][name] = values[name]
        return cls.parse(preset)

    def idle_names(self) -> set[str]:
        """Of the values that, with the others as they are, change no more than rounding."""
        return {"mixed_precision"}

    def flat(self) -> dict[str, Any]:
        """Every value by its name, without the sections."""
        return {name: v for section in self.model_dump().values() for name, v in section.items()}

    def learner_values(self) -> dict[str, Any]:
        """Among them are all that `learner` takes to run by itself."""
        return self.flat()

    def as_validated(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """`changes`, which these hyperparameters have, so that 1e-3 and "0.001" come out alike.

        A lone activation stays one name.
        """
        flat = self.flat()
        return {
            name: flat[name][0] if isinstance(value, str) and "activations" in name else flat[name]
            for name, value in changes.items()
        }

    def with_values(self, changes: Mapping[str, Any]) -> Self:
        """A copy with the named values replaced.

        An activation may be one name, for all hidden layers. A network given a new depth keeps
        its activation, if it had only one kind.
        """
        sections = self._sections()
        preset = self.model_dump()
        for name, value in changes.items():
            if name not in sections:
                raise InputError(self._unknown(name))
            preset[sections[name]][name] = value

        agent = preset["agent_kwargs"]
        for network in NETWORKS:
            key, dims = f"{network}_activations", agent[f"{network}_hidden_dims"]
            depth = len(dims) if isinstance(dims, list | tuple) else 0
            if isinstance(agent[key], str):
                agent[key] = [agent[key]] * depth + ["linear"]
            elif key not in changes and len(set(agent[key][:-1])) == 1:
                agent[key] = agent[key][:1] * depth + agent[key][-1:]
        return self.parse(preset)

    @classmethod
    def _sections(cls) -> dict[str, str]:
        """The section that each name belongs to."""
        return {
            name: section
            for section, field in cls.model_fields.items()
            for name in field.annotation.model_fields  # type: ignore[union-attr]
        }

    @classmethod
    def _unknown(cls, name: str) -> str:
        sections = cls._sections()
        if name in sections:
            return f"{name} belongs in {sections[name]}."
        return f"Unknown hyperparameter {name!r}. {did_you_mean(name, sections)}"

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        problems = error.errors()
        missing = [str(p["loc"][-1]) for p in problems if p["type"] == "missing"]
        problem = next((p for p in problems if p["type"] != "missing"), None)
        if problem is None:
            return f"The preset is incomplete: it lacks {', '.join(missing)}."
        if problem["type"] == "extra_forbidden":
            return cls._unknown(str(problem["loc"][-1]))
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if problem["type"] == "value_error" and len(problem["loc"]) < 2:
            return f"{reason}."
        name = problem["loc"][:2][-1] if problem["loc"] else "the preset"
        return f"Bad value {problem['input']!r:.80} for {name}: {reason}."

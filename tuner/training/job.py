"""The plain data that goes into a run and comes out of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tuner.demonstrations import Demonstrations
from tuner.networks.policy import Policy

LEARNER_VERSION = 1
"""Raise it with any change that makes the same job learn differently, beyond rounding."""

CURVE_POINTS = 10
"""A run is evaluated at this many equal fractions of its steps."""

GPU_BYTES = 10**9
"""What a worker takes of a GPU's memory, besides its experience."""


@dataclass(frozen=True)
class Job:
    env: str
    algo: str
    hyperparams: dict[str, Any]
    seed: int
    device: str = "cpu"
    """As the user named it. Whatever runs the job makes the choice that `auto` leaves open."""
    threads: int = 1
    """Cores for the physics. They change the speed alone."""
    final: bool = True
    """Also play the final policy in stock Gymnasium, and hand it back."""
    physics: str = "auto"
    """What simulates the training environments."""
    get_spec: Callable[[], Any] | None = None
    """Gives Gymnasium's `EnvSpec`, where the id `env` is not enough to find it."""
    demos: Demonstrations | None = None
    checkpoints: int = 0
    """Policies to hand back from equal fractions of the run, of which the first is none of it."""


@dataclass(frozen=True)
class Findings:
    """What checking a job shows. Machines whose findings are equal can share a study."""

    traits: dict[str, str]
    """Of the environment. Scores are comparable only while they stay the same."""
    transition_bytes: int
    free_memory: int = field(compare=False, repr=False)
    gpu_memories: list[int] = field(compare=False, repr=False)
    """The bytes of each GPU that the job may use."""
    needs_gpu: bool = field(compare=False, repr=False)


@dataclass(frozen=True)
class Progress:
    steps: int = 0
    curve: tuple[float, ...] = ()
    """The return at each evaluation so far."""
    seconds: float = 0.0
    training_seconds: float = 0.0
    """The part of `seconds` that went into collecting and learning."""
    evaluation_seconds: float = 0.0
    """What the latest point of the curve took."""
    simulation_seconds: float = 0.0
    """The part of `training_seconds` that went into stepping the environments."""
    device: str = "cpu"


@dataclass(frozen=True)
class Result:
    progress: Progress
    diverged: str | None = None
    """Why the run stopped early, if it did."""
    final_return: float | None = None
    policy: Policy | None = None
    observation_layout: dict[str, Any] | None = None
    """How the policy's observations are flattened, unless they are plain arrays."""
    checkpoints: tuple["Result", ...] = ()

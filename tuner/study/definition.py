"""What a study is: everything that it must resume with for its scores to be comparable."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from search_spaces import Space
from tuner.config import Hyperparams, model_for
from tuner.config.base import FACTORY

FORMAT_VERSION = 1
STAGES = ("search", "confirm", "test")


class Definition(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    id: str
    """Tells this study from another of the same name."""
    envs: list[str]
    algo: str
    seed: int
    steps_given: bool
    pins: dict[str, Any]
    baseline: dict[str, Any]
    starts: list[dict[str, Any]]
    """An earlier study's best hyperparameters, which are tried first."""
    from_study: str | None
    """That study's name."""
    ancestry: str
    """Identifies whatever earlier studies the baseline and the starts came from."""
    space: Space
    space_changes: dict[str, Any]
    """What `--space` said."""
    seeds_per_trial: int
    sampler: str
    pruner: str
    physics: str
    target: str | None = None
    """The library that must be able to express every trial."""
    versions: dict[str, str]
    traits: dict[str, str] = {}
    """Of the environments, as a worker found them."""
    demos: dict[str, dict[str, Any]] = {}
    """What each environment's demonstrations are. The study's shelf has the episodes."""

    @property
    def env(self) -> str:
        return "+".join(self.envs)

    @property
    def steps(self) -> int:
        return int(self.baseline["runner_kwargs"]["total_steps"])

    @property
    def gym_kwargs(self) -> dict[str, Any]:
        return dict(self.baseline["env_kwargs"]["gym_kwargs"])

    @property
    def wrappers(self) -> list[str]:
        return list(self.baseline["env_kwargs"]["wrappers"])

    @property
    def is_stock(self) -> bool:
        """Whether the environment is just what its id says."""
        return not (self.gym_kwargs or self.wrappers or self.env == FACTORY)

    def parse(self, hyperparams: dict[str, Any]) -> Hyperparams:
        return model_for(self.algo).parse(hyperparams)

    def parsed_baseline(self) -> Hyperparams:
        return self.parse(self.baseline)

    def seeds(
        self, stage: Literal["search", "confirm", "test"], count: int, *key: int
    ) -> list[int]:
        """Training seeds. No two stages share one, since each has its own remainder by three.

        Hyperparameters that an earlier study chose get none of the seeds that they were chosen on.
        """
        place = STAGES.index(stage)
        sequence = np.random.SeedSequence(
            [self.seed, *self.ancestry.encode()], spawn_key=(place, *key)
        )
        return [int(word) // 8 * len(STAGES) + place for word in sequence.generate_state(count)]

    @staticmethod
    def stage_of(seed: int) -> str:
        return STAGES[seed % len(STAGES)]

    def is_like(self, other: "Definition") -> bool:
        return self == other.model_copy(update={"id": self.id})

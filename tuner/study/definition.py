"""What a study is: everything that must stay the same for its scores to be comparable."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, Literal, Self
from uuid import uuid4

import numpy as np
from pydantic import BaseModel, ConfigDict

from search_spaces import Space, space_for
from tuner import library
from tuner.config import Hyperparams, model_for
from tuner.config.base import FACTORY
from tuner.errors import InputError
from tuner.training.job import LEARNER_VERSION

FORMAT_VERSION = 1
STAGES = ("search", "confirm", "test")


class Definition(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    id: str
    """Tells this study from another of the same name."""
    env: str
    algo: str
    seed: int
    steps_given: bool
    pins: dict[str, Any]
    baseline: dict[str, Any]
    baseline_study: str
    """The id of the study that the baseline came from, or empty."""
    space: Space
    physics: str
    versions: dict[str, str]
    traits: dict[str, str] = {}
    """Of the environment, as a worker found them."""

    @classmethod
    def create(
        cls,
        env: str,
        algo: str,
        *,
        steps: int | None,
        seed: int,
        pins: dict[str, Any],
        gym_kwargs: dict[str, Any],
        wrappers: Sequence[str] = (),
        physics: str = "auto",
    ) -> Self:
        start = library.preset_for(algo, env)
        fixed = {
            "total_steps": library.default_steps(algo) if steps is None else steps,
            "gym_kwargs": gym_kwargs,
            "wrappers": wrappers,
        }
        baseline = start.hyperparams.with_values(pins | fixed)
        if baseline.idle_steps >= baseline.runner_kwargs.total_steps:
            raise InputError(
                f"No trial would learn: learning_starts is {baseline.idle_steps:,}, and a trial "
                f"has {baseline.runner_kwargs.total_steps:,} steps."
            )
        # As validated, so that 1e-3 and "0.001" are one pin. A lone activation stays one name.
        flat = baseline.flat()
        pins = {
            name: flat[name][0] if isinstance(value, str) and "activations" in name else flat[name]
            for name, value in pins.items()
        }
        libraries = ("tuner", "torch", "gymnasium", "mujoco", "numpy", "optuna")
        return cls(
            id=uuid4().hex,
            env=env,
            algo=algo,
            seed=seed,
            steps_given=steps is not None,
            pins=pins,
            baseline=baseline.model_dump(),
            baseline_study=str(start.provenance.get("study_id") or ""),
            space=space_for(algo, env).pinned(pins, baseline),
            physics=physics,
            versions={"learner": str(LEARNER_VERSION)}
            | {name: version(name) for name in libraries},
        )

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

    def parsed_baseline(self) -> Hyperparams:
        return model_for(self.algo).parse(self.baseline)

    def seed_for(self, stage: Literal["search", "confirm", "test"], *index: int) -> int:
        """A training seed. No two stages share one, since each has its own remainder by three.

        A baseline that an earlier study chose gets none of the seeds that it was chosen on.
        """
        place = STAGES.index(stage)
        entropy = [self.seed, *self.baseline_study.encode()]
        sequence = np.random.SeedSequence(entropy, spawn_key=(place, *index))
        return int(sequence.generate_state(1)[0]) // 8 * len(STAGES) + place

    def is_like(self, other: "Definition") -> bool:
        return self == other.model_copy(update={"id": self.id})

    def check_same_study(self, name: str, wanted: "Definition", *, seed_given: bool) -> None:
        """Refuse to resume this study with a command that means another."""
        settings: dict[str, tuple[Any, Any]] = {
            "--env": (self.env, wanted.env),
            "--algo": (self.algo, wanted.algo),
            "--env-arg": (self.gym_kwargs, wanted.gym_kwargs),
            "--wrapper": (self.wrappers, wanted.wrappers),
            "--physics": (self.physics, wanted.physics),
            "--set": (self.pins, wanted.pins),
        }
        if self.steps_given or wanted.steps_given:
            settings["--steps"] = (self.steps, wanted.steps)
        if seed_given:
            settings["--seed"] = (self.seed, wanted.seed)
        differences = [
            f"{flag} was {_shown(stored)}, now {_shown(given)}"
            for flag, (stored, given) in settings.items()
            if stored != given
        ]
        if differences:
            raise InputError(
                f"The study {name} exists with other settings: {'; '.join(differences)}. "
                "Repeat its settings to resume it, or start another with --study NEW."
            )

    def check_same_software(self, name: str, wanted: "Definition") -> None:
        """Refuse to add scores that could not be compared with the stored ones."""
        stored, present = self.versions | self.traits, wanted.versions | wanted.traits
        for part in ("learner", "mujoco", "gymnasium", *self.traits):
            if stored[part] != present.get(part):
                raise InputError(
                    f"The study {name} was scored with {part} {stored[part]}, and this is "
                    f"{present.get(part)}. Its results can still be read and exported. To "
                    "search again, start another with --study NEW."
                )


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={json.dumps(item)}" for key, item in value.items()) or "not given"
    if isinstance(value, list):
        return " ".join(value) or "not given"
    return str(value)

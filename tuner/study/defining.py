"""Turning what the user asked for into a study's definition."""

import hashlib
import json
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from search_spaces import space_for, widened
from search_spaces.file import changed, folded, read_changes
from tuner import library
from tuner.config import Hyperparams
from tuner.config.base import NOT_SEARCHED
from tuner.errors import InputError, one_of
from tuner.formats import TARGETS
from tuner.study.definition import Definition
from tuner.study.pruning import PRUNERS
from tuner.study.record import Record
from tuner.study.sampler import SAMPLERS
from tuner.study.selection import best_trials
from tuner.study.targeting import check_pins, expressible
from tuner.training.job import LEARNER_VERSION

STARTS = 5
"""How many of an earlier study's trials are tried first."""
LIBRARIES = ("tuner", "torch", "gymnasium", "mujoco", "numpy", "optuna")


def define(
    envs: Sequence[str],
    algo: str,
    *,
    steps: int | None = None,
    seed: int = 0,
    pins: dict[str, Any] | None = None,
    gym_kwargs: dict[str, Any] | None = None,
    wrappers: Sequence[str] | None = None,
    physics: str = "auto",
    preset: Path | dict[str, Any] | None = None,
    space: Path | dict[str, Any] | None = None,
    source: Record | None = None,
    seeds_per_trial: int = 1,
    target: str | None = None,
    say: Callable[[str], None] = print,
    sampler: str | None = None,
    pruner: str | None = None,
) -> Definition:
    key = envs[0] if len(envs) == 1 else "default"
    if preset is None:
        start = library.preset_for(algo, key)
        fixed: dict[str, Any] = {
            "total_steps": library.shipped_steps(algo, key),
            "gym_kwargs": {},
            "wrappers": [],
        }
        ancestry = ""
    else:
        start = library.given_preset(algo, preset, key)
        for note in start.notes:
            say(note)
        fixed = {n: start.hyperparams.flat()[n] for n in ("total_steps", "gym_kwargs", "wrappers")}
        # A copy of an earlier winner may not say where it came from.
        ancestry = hashlib.sha256(json.dumps(start.hyperparams.flat()).encode()).hexdigest()
    ancestry += str(start.provenance.get("study_id") or "")
    fixed["gym_kwargs"] = fixed["gym_kwargs"] | (gym_kwargs or {})
    fixed |= {k: v for k, v in (("total_steps", steps), ("wrappers", wrappers)) if v is not None}

    searched, usual = space_for(algo, *envs), start.hyperparams
    if physics == "warp":
        searched, many = widened(algo, searched)
        if preset is None and "environment_count" not in searched.values_of(usual):
            usual = usual.with_values(many)
    baseline = usual.with_values((pins or {}) | fixed)
    if baseline.idle_steps >= baseline.runner_kwargs.total_steps:
        raise InputError(
            f"No trial would learn: learning_starts is {baseline.idle_steps:,}, and a trial "
            f"has {baseline.runner_kwargs.total_steps:,} steps."
        )
    pins = baseline.as_validated(pins or {})
    changes = folded(read_changes(space) if isinstance(space, Path) else space or {})
    if both := pins.keys() & changes.keys():
        raise InputError(f"--set fixes {min(both)}, and --space searches it. Give one of them.")

    searched = changed(searched, changes, baseline).pinned(pins, baseline, keep=changes)
    shared = {name: value for name, value in baseline.flat().items() if name in NOT_SEARCHED}
    starts = _starts(source, algo, baseline, pins | shared) if source else []
    if target is not None:
        library_ = TARGETS[target := one_of("library", target, TARGETS)]
        check_pins(library_, algo, [baseline], pins)
        for loss in library_.losses(algo, baseline):
            say(f"The baseline changes. {loss}")
        baseline = library_.nearest(algo, baseline)
        searched = expressible(library_, algo, searched, baseline, changes)
        corners = [baseline.with_values(corner | pins) for corner in searched.corners(baseline)]
        check_pins(library_, algo, corners, pins)

    return Definition(
        id=uuid4().hex,
        envs=list(envs),
        algo=algo,
        seed=seed,
        steps_given=steps is not None,
        pins=pins,
        baseline=baseline.model_dump(),
        starts=starts,
        from_study=source.name if source else None,
        ancestry=ancestry + (source.definition.id if source else ""),
        space=searched,
        space_changes=changes,
        seeds_per_trial=seeds_per_trial,
        sampler=one_of("sampler", sampler or next(iter(SAMPLERS)), SAMPLERS),
        pruner=one_of("pruner", pruner or next(iter(PRUNERS)), PRUNERS),
        physics=physics,
        target=target,
        versions={"learner": str(LEARNER_VERSION)} | {name: version(name) for name in LIBRARIES},
    )


def _starts(
    source: Record, algo: str, baseline: Hyperparams, fixed: dict[str, Any]
) -> list[dict[str, Any]]:
    """The source's winner and its best trials, with this study's pins, steps and environment."""
    if source.definition.algo != algo:
        raise InputError(f"The study {source.name} is for {source.definition.algo}, not {algo}.")
    verdict, trials = source.verdict, best_trials(source.trials, STARTS + 1)
    if verdict and verdict.winner is not None:
        trials.insert(0, source.trials[verdict.winner])
    if not trials:
        raise InputError(f"The study {source.name} has no complete trial to start from.")
    starts = [source.definition.parse(trial.hyperparams).with_values(fixed) for trial in trials]
    new = [s for index, s in enumerate(starts) if s != baseline and s not in starts[:index]]
    return [start.model_dump() for start in new[:STARTS]]

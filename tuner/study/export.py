"""Turning a study's winner, or any trial, into a preset."""

import re
from pathlib import Path
from typing import Any

from presets.files import FORMAT_VERSION
from tuner import library
from tuner.config.base import FACTORY
from tuner.errors import InputError
from tuner.study.record import Record
from tuner.study.status import describe


def preset_document(record: Record, trial: int | None = None) -> dict[str, Any]:
    """The winner with its test results, or else the trial of that number, marked untested."""
    definition = record.definition
    provenance: dict[str, Any] = {
        "study": record.name,
        "study_id": definition.id,
        "env": definition.env,
        "trial": trial,
        "steps": definition.steps,
        "tested": trial is None,
        "test_seeds": [],
        "test_returns": [],
        "baseline_test_returns": [],
        "versions": definition.versions,
    } | ({"demos": definition.demos} if definition.demos else {})
    if trial is None:
        status = describe(record)
        if status["winner"] is None:
            raise InputError(
                f"The study {record.name} has no winner yet. Finish it with `tuner run`, or "
                "export one trial, untested, with --trial N."
            )
        trial = status["winner"]["trial"]
        provenance |= {
            "trial": trial,
            "test_seeds": status["test_seeds"],
            "test_returns": status["winner"]["test_returns"],
            "baseline_test_returns": status["baseline"]["test_returns"],
        }
        if len(definition.envs) > 1:
            provenance["test_returns_by_env"] = status["winner"]["test_returns_by_env"]
    elif not 0 <= trial < len(record.trials) or record.trials[trial].state == "foreign":
        raise InputError(
            f"The study {record.name} has no trial {trial} of tuner's. Its last is "
            f"{len(record.trials) - 1}."
        )
    return {
        "format_version": FORMAT_VERSION,
        "algo": definition.algo,
        "env": definition.env if len(definition.envs) == 1 else None,
        "hyperparams": record.trials[trial].hyperparams,
        "provenance": provenance
        | {
            "search_seed": record.trials[trial].seeds[0],
            "search_device": record.trials[trial].progress.device,
        },
    }


def export_preset(
    record: Record, trial: int | None = None, *, force: bool = False
) -> tuple[str, Path]:
    """Add a preset to the `presets` folder. Returns its key and its file."""
    definition = record.definition
    own_key = definition.env if len(definition.envs) == 1 else "default"
    if force and own_key == FACTORY:
        raise InputError(f"The study {record.name} ran on a function, which has no key to take.")

    def key_for(known: dict[str, Any]) -> str:
        if force or (trial is None and _earns_env_key(record, known.get(own_key))):
            return own_key
        key = record.name if trial is None else f"{record.name}-trial-{trial}"
        if key in ("default", own_key) or re.fullmatch(r"[A-Z]\w*-v\d+", key):
            return f"{definition.algo}-{key}"  # or it would pass for an environment's own
        return key

    return library.add(preset_document(record, trial), key_for)


def _earns_env_key(record: Record, present: dict[str, Any] | None) -> bool:
    """Whether the winner may become the environment's preset, in place of `present`."""
    definition, verdict = record.definition, record.verdict
    assert verdict is not None
    if not definition.is_stock or len(definition.envs) > 1:
        return False
    if verdict.interval and verdict.interval[1] < 0:  # the test found the baseline better
        return False
    if present is None:
        return True
    if present["provenance"].get("study_id") == definition.id:
        # An earlier winner of this study competes again in each of its later confirmations.
        winners = [record.trials[r.winner] for r in record.rounds if r.winner is not None]
        return any(present["hyperparams"] == winner.hyperparams for winner in winners)
    return present["hyperparams"] == definition.baseline and verdict.winner != verdict.candidates[0]

"""Whether a command may go on with a stored study."""

import json
from collections.abc import Collection
from typing import Any

from tuner.errors import InputError
from tuner.study.definition import Definition

_SAME_PHYSICS = {("Box2D", "2.3.8"), ("Box2D", "2.3.10")}
"""The `box2d-py` and `Box2D` packages, which give the same episodes."""


def check_same_study(
    name: str, stored: Definition, wanted: Definition, given: Collection[str]
) -> None:
    """Refuse a command that means another study. `given` has the optional flags that it had."""
    fields = {
        "--env": "envs",
        "--algo": "algo",
        "--env-arg": "gym_kwargs",
        "--wrapper": "wrappers",
        "--physics": "physics",
        "--set": "pins",
        "--for": "target",
    }
    if stored.steps_given or wanted.steps_given:
        fields["--steps"] = "steps"
    for field in ("seed", "seeds_per_trial", "sampler", "pruner", "from_study"):
        if field in given:
            fields[f"--{field.replace('_', '-')}"] = field
    settings = {flag: (getattr(stored, f), getattr(wanted, f)) for flag, f in fields.items()}
    differences = [
        f"{flag} was {_shown(old)}, now {_shown(new)}"
        for flag, (old, new) in settings.items()
        if old != new
    ]
    if not differences and "preset" in given:
        differences += _changes("--preset", *(d.parsed_baseline().flat() for d in (stored, wanted)))
    if not differences and "space" in given:
        differences += _changes("--space", stored.space_changes, wanted.space_changes)
    if not differences:
        differences += [
            f"--demos was {old['source']}, with other demonstrations than {new['source']} has now"
            for env, old in stored.demos.items()
            if old["digest"] != (new := wanted.demos[env])["digest"]
        ]
    if differences:
        raise InputError(
            f"The study {name} exists with other settings: {'; '.join(differences)}. "
            "Repeat its settings to resume it, or start another with --study NEW."
        )


def check_same_software(name: str, stored: Definition, wanted: Definition) -> None:
    """Refuse to add scores that could not be compared with the stored ones."""
    old, new = stored.versions | stored.traits, wanted.versions | wanted.traits
    for part in ("learner", "mujoco", "gymnasium", *stored.traits):
        both = {(part, old[part]), (part, new.get(part))}
        if len(both) > 1 and both != _SAME_PHYSICS:
            raise InputError(
                f"The study {name} was scored with {part} {old[part]}, and this is "
                f"{new.get(part)}. Its results can still be read and exported. To "
                "search again, start another with --study NEW."
            )


def _changes(flag: str, old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    names = [name for name in old | new if old.get(name) != new.get(name)]
    return [f"{flag} differs in {', '.join(names)}"] if names else []


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}={json.dumps(item)}" for key, item in value.items()]
    if isinstance(value, list):
        value = " ".join(value) or None
    return "not given" if value is None else str(value)

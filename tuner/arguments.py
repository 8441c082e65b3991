"""Checking the arguments that the Python functions and the commands share."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tuner.errors import InputError

type Place = str | PathLike[str]
MAX_NAME_BYTES = 64
MAX_SEED = 2**63 - 1
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "min": 60, "s": 1, "": 1}


def whole(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int. A float that is whole, such as 1e6, will do."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, Integral) and low <= int(value) <= high:
        return int(value)
    raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")


def duration(value: float | str | None) -> float:
    """Seconds, from a number of them or from text such as 2h, 90m or 1h30m. None is no limit."""
    if value is None:
        return math.inf
    text, part = str(value).lower().strip(), r"([0-9]+(?:\.[0-9]+)?) ?(d|h|min|m|s|$) ?"
    if re.fullmatch(f"(?:{part})+", text):
        parts = re.findall(part, text)
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
        if seconds > 0 and (len(parts) == 1 or parts[-1][1]):  # 1h30 could be minutes or seconds
            return seconds
    raise InputError(f"Cannot read the timeout {value!r}. Write it like 2h, 90m, 1h30m or 45s.")


def study_name(name: str | None, algo: str, env: str) -> str:
    """A study's name is also a preset's key, and so part of a file's name."""
    name = f"{algo}-{env}" if name is None else name
    if not (name.strip() and name.isprintable() and len(name.encode()) <= MAX_NAME_BYTES):
        raise InputError(
            f"{name!r:.80} cannot name a study. Give --study 1 to {MAX_NAME_BYTES} bytes of "
            "printable text."
        )
    return name


class Changes(NamedTuple):
    """`--set`, `--steps`, `--env-arg` and `--wrapper`."""

    values: dict[str, Any]
    steps: int | None
    gym_kwargs: dict[str, Any]
    wrappers: list[str] | None


def separate(
    values: Mapping[str, Any] | None,
    steps: float | None,
    env_args: Mapping[str, Any] | None,
    wrappers: Sequence[str] | None,
) -> Changes:
    """Moves whatever has a flag of its own out of `values`."""
    values = {name: plain(value) for name, value in (values or {}).items()}

    def either(flag: str, given: Any, key: str) -> Any:
        if key in values and given not in (None, values[key]):
            raise InputError(f"{flag} and --set {key} disagree. Give one of them.")
        return values.pop(key, given)

    steps = either("--steps", steps, "total_steps")
    wrappers = either("--wrapper", plain(wrappers), "wrappers")
    gym_kwargs = values.pop("gym_kwargs", {})
    if not isinstance(gym_kwargs, dict):
        raise InputError("Give gym_kwargs one by one, as --env-arg key=value.")
    return Changes(
        values,
        None if steps is None else whole("steps", steps, 10, 10**12),
        gym_kwargs | plain(dict(env_args or {})),
        [wrappers] if isinstance(wrappers, str) else plain(wrappers),
    )


def several(places: Place | Sequence[Place] | None) -> list[Place]:
    return [places] if isinstance(places, str | PathLike) else list(places or ())


def file_or_data(value: str | PathLike[str] | Mapping[str, Any]) -> Path | dict[str, Any]:
    return dict(plain(value)) if isinstance(value, Mapping) else Path(value)


def plain(value: Any) -> Any:
    """Tuples and NumPy values as JSON has them, which is how they will come back from storage."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value

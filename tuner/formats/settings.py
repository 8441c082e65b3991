"""Another library's settings, of which none may go unaccounted for."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tuner.config import Hyperparams, model_for
from tuner.config.fields import Number
from tuner.errors import InputError

UNSTATED_STEPS = 1_000_000
_KINDS: dict[type, tuple[TypeAdapter[Any], str]] = {
    bool: (TypeAdapter(bool), "true or false"),
    float: (TypeAdapter(Number), "a number"),
    int: (TypeAdapter(Number), "a whole number"),
    str: (TypeAdapter(str), "text"),
    list: (TypeAdapter(list), "a list"),
    dict: (TypeAdapter(dict), "a mapping"),
}


@dataclass
class Imported:
    algo: str
    hyperparams: Hyperparams
    notes: list[str]
    provenance: dict[str, Any] = field(default_factory=dict)


class Settings:
    """Keys are paths with dots. Whatever is neither taken nor ignored is named in the notes."""

    def __init__(self, data: Any) -> None:
        if not isinstance(data, dict):
            raise InputError(f"It is {shown(data)}, not a mapping of settings.")
        self._left, self._ignored, self.notes = deepcopy(data), list[str](), list[str]()

    def __contains__(self, key: str) -> bool:
        section, name = self._place(key)
        return section.get(name) is not None

    def is_null(self, key: str) -> bool:
        section, name = self._place(key)
        return section.get(name, ...) is None

    def any(self, key: str, default: Any = None) -> Any:
        section, name = self._place(key)
        return default if (value := section.pop(name, None)) is None else value

    def take[Value](self, key: str, default: Value) -> Value:
        """As a value of the default's type."""
        if self.is_null(key):
            self.notes.append(f"{key} is null, and is taken for {shown(default)}.")
        return converted(key, self.any(key, default), type(default))

    def count(self, key: str, default: int) -> int:
        if (value := self.take(key, default)) < 1:
            raise InputError(f"{key} should be at least 1, not {value}.")
        return value

    def put(self, key: str, value: Any) -> None:
        self._left[key] = value

    def assume(self, key: str, ours: Any, default: Any, instead: str) -> None:
        """A setting that tuner has at one value alone. `instead` says what it does."""
        if (value := self.any(key, None if self.is_null(key) else default)) != ours:
            self.notes.append(f"{key} is {shown(value)}, but {instead}.")

    def steps(self, key: str) -> int:
        if key not in self:
            self.notes.append(f"It states no number of steps, so it gets {UNSTATED_STEPS:,}.")
        return self.take(key, UNSTATED_STEPS)

    def ignore(self, patterns: str) -> None:
        """Keys that have no effect on learning, with all below them, separated by spaces."""
        self._ignored += patterns.split()

    def finish(self, algo: str, values: dict[str, Any]) -> Imported:
        usual: dict[str, Any] = {"gym_kwargs": {}, "wrappers": []}
        usual |= {"mixed_precision": True, "initial_episode_steps": None}
        hyperparams = model_for(algo).from_flat(usual | values)
        left = [f"{key} ({shown(value)}) is not carried over." for key, value in self._rest()]
        return Imported(algo, hyperparams, self.notes + left)

    def _place(self, key: str) -> tuple[dict[Any, Any], str]:
        *path, name = key.split(".")
        section = self._left
        for part in path:
            section = inner if isinstance(inner := section.get(part), dict) else {}
        return section, name

    def _rest(self, section: Any = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
        for name, value in (self._left if section is None else section).items():
            key = prefix + (name if isinstance(name, str) and name.isidentifier() else shown(name))
            if any(fnmatchcase(key, pattern) for pattern in self._ignored) or value is None:
                continue
            yield from self._rest(value, f"{key}.") if isinstance(value, dict) else [(key, value)]


def converted[Value](key: str, value: Any, kind: type[Value]) -> Value:
    adapter, expected = _KINDS[kind]
    try:
        result = adapter.validate_python(value)
        if kind is not int or result.is_integer():
            return kind(result)  # type: ignore[call-arg]
    except (ValidationError, OverflowError):
        pass
    raise InputError(f"{key} should be {expected}, not {shown(value)}.")


def shown(value: Any) -> str:
    """On one short line."""
    return re.sub(r"(?<=^.{100}).+", "...", json.dumps(value, default=str, skipkeys=True))


def network(name: str, dims: list[Any], activation: str, *, normalized: bool) -> dict[str, Any]:
    return {
        f"{name}_hidden_dims": dims,
        f"{name}_activations": [activation] * len(dims) + ["linear"],
        f"{name}_input_normalization": normalized,
    }


def activation(settings: Settings, key: str, default: str) -> str:
    """Ours for a class or a name, such as nn.ReLU or "elu"."""
    name = settings.take(key, default).rpartition(".")[2].lower().replace("identity", "linear")
    if name in ("elu", "linear", "relu", "sigmoid", "tanh"):
        return name
    nearest = "elu" if name in ("celu", "crelu", "selu") else "relu"
    settings.notes.append(f"{key} is {shown(name)}, which tuner lacks. It uses {nearest}.")
    return nearest


def minibatch_count(settings: Settings, key: str, default: int, rollout: int) -> int:
    size = settings.count(key, default)
    count = -(-rollout // size)
    if rollout % size:
        settings.notes.append(
            f"{key} is {size}, which does not divide a rollout of {rollout}. A minibatch has "
            f"{rollout // count} transitions."
        )
    return count

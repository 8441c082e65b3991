"""A user's changes to a search space, as `--space FILE` gives them in YAML."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from search_spaces.dimensions import Choice, Dimension, Log, NearOne, Ordered, Uniform, size_of
from search_spaces.space import Space, gives
from tuner.config import Hyperparams
from tuner.config.base import NOT_SEARCHED
from tuner.config.fields import Positive
from tuner.errors import InputError, one_of
from tuner.yaml_file import read_yaml

SCALES: dict[str, type[Uniform | Log | NearOne]] = {
    "linear": Uniform,
    "log": Log,
    "near_one": NearOne,
}
MAX_OPTIONS = 100
_FORMS = "a range like {low: 0.1, high: 0.4}, or a list of options"


def read_changes(path: Path) -> dict[str, Any]:
    """The file's entries, by hyperparameter name."""
    entries = read_yaml(path)
    if not isinstance(entries, dict) or not entries:
        raise InputError(
            f"{path} must have a line for each hyperparameter: its name, then {_FORMS}."
        )
    return entries


def changed(space: Space, changes: dict[str, Any], baseline: Hyperparams) -> Space:
    """`space` with these dimensions replaced or added."""
    dimensions, max_cost = dict(space.dimensions), space.max_cost
    for name, entry in changes.items():
        try:
            if name == "max_cost":
                max_cost = None if entry is None else _positive(entry)
            else:
                dimensions[name] = _Entry(name, space, baseline).dimension(entry)
        except InputError as error:
            raise InputError(f"--space, {name}: {error}") from None
    return replace(space, dimensions=dimensions, max_cost=max_cost)


class _Entry:
    def __init__(self, name: str, space: Space, baseline: Hyperparams) -> None:
        if name in NOT_SEARCHED:
            raise InputError("It is the same in all trials, so that their scores can be compared.")
        one_of("hyperparameter", name, baseline.flat())
        self._name, self._space, self._baseline = name, space, baseline

    def dimension(self, entry: Any) -> Dimension:
        if isinstance(entry, list):
            options = self._options(entry)
            if len(entry) == 2 and all(isinstance(option, float) for option in options.options):
                raise InputError(
                    "Two numbers could be a range or two options. Write {{low: {0}, high: {1}}} or "
                    "{{options: [{0}, {1}]}}.".format(*entry)
                )
            return options
        if not isinstance(entry, dict):
            raise InputError(f"Give {_FORMS}. --set fixes one value.")
        entry = folded(entry)
        for key in entry:
            one_of("key", key, ["low", "high", "scale", "options"])
        if entry.keys() == {"options"} and isinstance(entry["options"], list):
            return self._options(entry["options"])
        if entry.keys() - {"scale"} != {"low", "high"}:
            raise InputError(f"Give {_FORMS}.")
        return self._range(
            self._value(entry["low"]), self._value(entry["high"]), entry.get("scale")
        )

    def _range(self, low: Any, high: Any, scale: str | None) -> Dimension:
        if not all(type(end) in (int, float) for end in (low, high)):
            raise InputError("Only numbers have a range. Give a list of options.")
        if low >= high:
            raise InputError(f"low, {low}, must be less than high, {high}.")
        fits = {"linear": True, "log": low > 0, "near_one": high < 1}
        if scale is None:
            usual = type(self._space.dimensions.get(self._name))
            kept = (name for name, kind in SCALES.items() if kind is usual and fits[name])
            scale = next(kept, "log" if 0 < 10 * low <= high else "linear")
        if not fits[scale := one_of("scale", scale, SCALES)]:
            raise InputError("The scale log needs low above 0, and near_one needs high below 1.")
        return SCALES[scale](low, high, whole=isinstance(low, int))

    def _options(self, given: list[Any]) -> Ordered | Choice:
        if not 1 <= len(given) <= MAX_OPTIONS:
            raise InputError(f"Give 1 to {MAX_OPTIONS} options.")
        values = [self._value(option) for option in given]
        options = [value for index, value in enumerate(values) if value not in values[:index]]
        if all(type(option) in (int, float) or size_of(option) > 1 for option in options):
            return Ordered(sorted(options, key=size_of))
        return Choice(options)

    def _value(self, given: Any) -> Any:
        """As validated. It need only suit some part of the space."""
        name, baseline = self._name, self._baseline
        fitting = (
            gives(baseline, others | {name: given}) for others in self._space.corners(baseline)
        )
        hyperparams = next(filter(None, fitting), None) or baseline.with_values({name: given})
        return hyperparams.as_validated({name: given})[name]


def folded(entries: dict[Any, Any]) -> dict[str, Any]:
    """With its keys in lower case."""
    lowered = {str(key).lower(): value for key, value in entries.items()}
    if len(lowered) < len(entries):
        raise InputError(f"--space gives a name twice, among {', '.join(map(str, entries))}.")
    return lowered


def _positive(entry: Any) -> float:
    try:
        return float(TypeAdapter(Positive).validate_python(entry))
    except ValidationError:
        raise InputError("Give a number above 0, or null for no limit.") from None

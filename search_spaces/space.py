"""A search space, and how a point in it becomes hyperparameters."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from search_spaces.dimensions import Dimension, Edge, Options
from tuner.config import Hyperparams
from tuner.errors import InputError


@dataclass(frozen=True)
class Space:
    dimensions: dict[str, Dimension]
    """By hyperparameter name."""
    only_if: dict[str, tuple[str, Any]] = field(default_factory=dict)
    """Dimensions that have an effect only while another hyperparameter has a certain value."""
    max_cost: float | None = None
    """The largest `Hyperparams.learning_cost` that a trial should have."""
    cheapen: tuple[str, ...] = ()
    """`Ordered` dimensions that are turned down until a point is within `max_cost`."""

    def refined(self, max_cost: float | None = None, **dimensions: Dimension) -> Self:
        """This space with some dimensions replaced or added."""
        dimensions = self.dimensions | dimensions
        return replace(self, dimensions=dimensions, max_cost=max_cost or self.max_cost)

    def without(self, *names: str) -> Self:
        """Those keep the baseline's values."""
        return replace(
            self, dimensions={n: d for n, d in self.dimensions.items() if n not in names}
        )

    def pinned(
        self, pins: Mapping[str, Any], baseline: Hyperparams, keep: Collection[str] = ()
    ) -> Self:
        """What is left to search once `pins`, which `baseline` already has, are fixed.

        Options and the limit on cost are made to suit them, except for those named in `keep`.
        """
        dimensions = {name: d for name, d in self.dimensions.items() if name not in pins}
        for name, dimension in dimensions.items():
            if isinstance(dimension, Options) and name not in keep:
                fitting = [o for o in dimension.options if gives(baseline, {name: o, **pins})]
                dimensions[name] = replace(dimension, options=fitting or dimension.options)
        if (max_cost := self.max_cost) and "max_cost" not in keep:
            # Someone who starts from a costly baseline has accepted its cost.
            max_cost = max(max_cost, 1.5 * baseline.learning_cost())
        space = replace(self, dimensions=dimensions, max_cost=max_cost)
        try:
            for corner in space.corners(baseline):
                baseline.with_values({**corner, **pins})
        except InputError as error:
            raise InputError(
                f"Part of the search space cannot be trained: {error} Pin those too with --set, "
                "or narrow them with --space."
            ) from None
        return space

    def corners(self, baseline: Hyperparams) -> list[dict[str, Any]]:
        """The values at the low end of every dimension, and at the high end."""
        return [self.values(dict.fromkeys(self.dimensions, end), baseline) for end in (0.0, 1.0)]

    def values(self, point: Mapping[str, float], baseline: Hyperparams) -> dict[str, Any]:
        """The values to give `baseline` at `point`, which has a coordinate for each dimension."""
        values = {name: self.dimensions[name].value(at) for name, at in point.items()}
        values = self.in_effect(values, baseline)
        while self.max_cost and _cost(baseline, values) > self.max_cost:
            cheaper = [
                values | {name: options[options.index(values[name]) - 1]}
                for name in self.cheapen
                if (options := getattr(self.dimensions.get(name), "options", None))
                and values[name] != options[0]
            ]
            if not cheaper:
                break  # what remains of the cost was pinned
            values = min(cheaper, key=lambda values: _cost(baseline, values))
        return values

    def values_of(self, hyperparams: Hyperparams) -> dict[str, Any]:
        """Those of the hyperparameters that lie in their dimension, as the dimension has them."""
        flat, values = hyperparams.flat(), {}
        for name, dimension in self.dimensions.items():
            if isinstance(dimension, Options):
                for option in dimension.options:
                    if gives(hyperparams, {name: option}) == hyperparams:
                        values[name] = option
            elif dimension.locate(flat[name]) is not None:
                values[name] = flat[name]
        return values

    def nearest(self, hyperparams: Hyperparams) -> dict[str, float]:
        """The point that is most like the hyperparameters, which may lie outside the space."""
        values = hyperparams.flat() | self.values_of(hyperparams)
        return {name: d.nearest(values[name]) for name, d in self.dimensions.items()}

    def edges(self, hyperparams: Hyperparams, baseline: Hyperparams) -> dict[str, Edge]:
        """Where the hyperparameters are at the end of a range.

        Most options of a short list are at one, so those count only if they are not the baseline's.
        """
        values, usual = self.in_effect(self.values_of(hyperparams), hyperparams), baseline.flat()
        return {
            name: edge
            for name, value in values.items()
            if (edge := self.dimensions[name].edge(value))
            and not (isinstance(self.dimensions[name], Options) and value == usual[name])
        }

    def in_effect(self, values: dict[str, Any], baseline: Hyperparams) -> dict[str, Any]:
        """`values` without those that `only_if` makes idle."""
        settings = baseline.flat() | values
        idle = {name for name, (other, needed) in self.only_if.items() if settings[other] != needed}
        return {name: value for name, value in values.items() if name not in idle}


@dataclass(frozen=True)
class Spaces:
    """All of an algorithm's."""

    base: Space
    by_environment: dict[str, Space]
    many_environments: dict[str, Dimension]
    """What changes for physics on a GPU."""
    many_environments_start: dict[str, Any]
    """Values that bring a preset for a CPU into those dimensions."""

    def each(self, change: Callable[[Space], Space]) -> Self:
        changed = {name: change(space) for name, space in self.by_environment.items()}
        return replace(self, base=change(self.base), by_environment=changed)


def gives(baseline: Hyperparams, values: Mapping[str, Any]) -> Hyperparams | None:
    """`baseline` with the values, or None if they do not go together."""
    try:
        return baseline.with_values(values)
    except InputError:
        return None


def _cost(baseline: Hyperparams, values: Mapping[str, Any]) -> float:
    hyperparams = gives(baseline, values)
    return hyperparams.learning_cost() if hyperparams else math.inf

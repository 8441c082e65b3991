"""Keeping a study to what another library can express, for `--for`."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from search_spaces import Space
from search_spaces.dimensions import Dimension, Options
from search_spaces.space import gives
from tuner.config import Hyperparams
from tuner.errors import InputError
from tuner.formats import Target


def check_pins(
    target: Target, algo: str, candidates: list[Hyperparams], pins: Collection[str]
) -> None:
    for candidate in candidates:
        ours, theirs = candidate.flat(), target.nearest(algo, candidate).flat()
        if lost := [name for name in pins if ours[name] != theirs[name]]:
            raise InputError(f"{target.name} cannot express --set {lost[0]}. Leave it out.")


def expressible(
    target: Target, algo: str, space: Space, baseline: Hyperparams, asked_for: Collection[str]
) -> Space:
    """Without what the library would lose, or take from another value. `baseline` suits it."""

    def survives(name: str, value: Any) -> bool:
        trial = gives(baseline, {name: value})
        return trial is None or target.nearest(algo, trial).flat()[name] == trial.flat()[name]

    dimensions: dict[str, Dimension] = {}
    for name, dimension in space.dimensions.items():
        if isinstance(dimension, Options):
            options = [option for option in dimension.options if survives(name, option)]
            if len(options) > 1 or options == list(dimension.options):
                dimensions[name] = replace(dimension, options=options)
        elif survives(name, dimension.value(0)) and survives(name, dimension.value(1)):
            dimensions[name] = dimension
        if name in asked_for and dimensions.get(name) != dimension:
            raise InputError(f"{target.name} cannot express what --space says of {name}.")
    for name, (other, needed) in space.only_if.items():
        if not survives(other, needed):
            dimensions.pop(name, None)
    return replace(space, dimensions=dimensions)

"""Reading episodes from a local Minari dataset."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Space, flatdim

from tuner.errors import InputError

MAX_VALUES = 2**26
"""In all observations and actions. Demonstrations travel with every job."""
_METADATA = "metadata.json"
type Spaces = tuple[Space[Any], ...]
"""Of the observations, and of the actions."""


class Episode(NamedTuple):
    """T steps. Observations and actions are batches of their spaces' elements."""

    observations: Any
    actions: Any
    rewards: Any
    terminated: bool


def find(place: Path) -> Path | None:
    """The data of the dataset in that folder, or with that id."""
    root = os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")
    options = (
        [place / "data", place] if place.exists() else [Path(root, place, "data").expanduser()]
    )
    return next((path for path in options if (path / _METADATA).is_file()), None)


def read(path: Path, most: int) -> tuple[str | None, Spaces, list[Episode]]:
    """Its environment, its spaces, and up to `most` episodes from all along it."""
    try:
        import minari
        from minari.dataset.minari_storage import MinariStorage

        # Without them, Minari would import and call whatever the file names as its environment.
        if not MinariStorage.read_raw_metadata(path).keys() >= {
            "observation_space",
            "action_space",
        }:
            raise ValueError("its metadata does not state its spaces")
        dataset = minari.MinariDataset(path)
        if not (total := dataset.total_episodes):
            raise ValueError("it has no episodes")
        chosen = np.linspace(0, total - 1, min(most, total)).round().astype(int)
        spaces = dataset.observation_space, dataset.action_space
        episodes, steps, width = [], 0, sum(map(flatdim, spaces))
        for each in dataset.iterate_episodes(chosen.tolist()):
            check_size((steps := steps + len(each)) * width)
            ended = bool(each.terminations[-1])
            episodes.append(Episode(each.observations, each.actions, each.rewards, ended))
    except ImportError:
        raise InputError(
            f'{path} is a Minari dataset, which needs: pip install "minari[arrow,hdf5]"'
        ) from None
    except InputError:
        raise
    except Exception as error:  # each of Minari's storages has errors of its own
        raise InputError(f"Cannot read the Minari dataset {path}: {error!s:.300}") from None
    return dataset.env_spec.id if dataset.env_spec else None, spaces, episodes


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"The demonstrations have more than {MAX_VALUES:,} values. Lower demo_episodes."
        )

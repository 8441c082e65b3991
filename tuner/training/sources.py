"""What `--demos` names: a folder of `tuner train`'s, or a Minari dataset."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tuner.config import Hyperparams, title_of
from tuner.config.base import FACTORY
from tuner.envs import seals
from tuner.errors import InputError
from tuner.networks.policy import Policy
from tuner.training import datasets, saved
from tuner.training.datasets import Episode, Spaces


class Source(NamedTuple):
    """It has policies that are yet to play, or else episodes."""

    name: str
    env: str | None
    wrappers: list[str] | None
    """Either is None if the source does not say."""
    policies: Sequence[Policy] = ()
    """The worst first."""
    episodes: Sequence[Episode] = ()
    spaces: Spaces = ()
    """Those of the episodes."""

    @property
    def digest(self) -> str:
        """Of its content, wherever that lies."""
        digest = hashlib.sha256()
        for array in _arrays([self.policies, self.episodes]):
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    def is_for(self, env: str) -> bool:
        """Another version of the task will do, or the same one with a fixed horizon."""
        return FACTORY in (env, self.env) or self.env is None or _task(env) == _task(self.env)


def read_sources(
    places: Sequence[str | PathLike[str]], algo: str, envs: Sequence[str], hyperparams: Hyperparams
) -> dict[str, Source]:
    """The one for each environment. With no places there are none."""
    if not places:
        return {}
    if hyperparams.demonstrations is None:
        raise InputError(f"{title_of(algo)} takes no --demos. They are for --algo gail or trex.")
    sources, chosen = [_read(place, envs[0], hyperparams) for place in places], {}
    for env in envs:
        fitting = [s for s in sources if s.env == env] or [s for s in sources if s.is_for(env)]
        if len(fitting) > 1:
            names = " and ".join(source.name for source in fitting)
            raise InputError(f"--demos gives both {names} for {env}. Give one of them.")
        if not fitting:
            others = ", ".join(f"{source.name} is for {source.env}" for source in sources)
            raise unusable(f"There are no demonstrations of {env}: {others}.", env, hyperparams)
        chosen[env] = fitting[0]
    for source in sources:
        if not any(source is used for used in chosen.values()):
            raise InputError(f"--demos {source.name} is for {source.env}, and would go unused.")
    return chosen


def missing(algo: str, env: str, hyperparams: Hyperparams) -> InputError:
    return unusable(f"{title_of(algo)} learns from demonstrations, and has none.", env, hyperparams)


def unusable(cause: str, env: str, hyperparams: Hyperparams) -> InputError:
    """With the commands that make good ones."""
    settings, is_ranked = hyperparams.env_kwargs, hyperparams.demonstrations == "ranked"
    env, gym_kwargs = seals.with_endings(env)
    words = ["tuner", "train", "--env", env]
    for key, value in (gym_kwargs | settings.gym_kwargs).items():
        words += ["--env-arg", f"{key}={json.dumps(value)}"]
    for wrapper in settings.wrappers:
        words += ["--wrapper", wrapper]
    words += ["--checkpoints", "20"] if is_ranked else []
    command = shlex.join([*words, "--out", "demos"])
    if env == FACTORY:
        command = f"tuner.train(env, {'checkpoints=20, ' if is_ranked else ''}out='demos')"
    return InputError(
        f"{cause} To make some, run\n\n    {command}\n\nand then give --demos demos. "
        "A local Minari dataset will do too."
    )


def _read(place: str | PathLike[str], env: str, hyperparams: Hyperparams) -> Source:
    try:
        dataset = datasets.find(folder := Path(place).expanduser())
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot read --demos {place!s:.200}: {error!s:.100}") from None
    if dataset:
        recorded_in, spaces, episodes = datasets.read(dataset, hyperparams.flat()["demo_episodes"])
        return Source(dataset.resolve().parent.name, recorded_in, None, (), episodes, spaces)
    if folder.name == saved.CHECKPOINTS and saved.checkpoints_in(folder.parent):
        folder = folder.parent
    is_ranked = hyperparams.demonstrations == "ranked"
    if not (folder / saved.DESCRIPTION).is_file():
        raise unusable(f"{place} holds neither a policy nor a Minari dataset.", env, hyperparams)
    checkpoints = saved.checkpoints_in(folder) if is_ranked else []
    if is_ranked and not checkpoints:
        raise unusable(f"{place} has no checkpoints for T-REX to rank.", env, hyperparams)
    loaded = sorted(map(saved.load, [*checkpoints, folder]), key=lambda pair: pair[1].steps)
    policies, origin = [policy for policy, _ in loaded], loaded[-1][1]
    return Source(folder.resolve().name, origin.env, origin.wrappers, policies)


def _task(env: str) -> str:
    return re.sub(r"^.*[:/]|-v\d+$", "", env)


def _arrays(value: Any) -> Iterator[Any]:
    if isinstance(value, Policy):
        value = [value.standardizer, value.layers]
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _arrays(part)

"""A file's presets: all of them for `tuner import`, or one for `--preset`."""

import re
from pathlib import Path
from typing import NamedTuple

from tuner.config import MODELS, learner_of, title_of
from tuner.errors import InputError, one_of
from tuner.formats.entries import Entry, entries_in, naming
from tuner.formats.settings import Imported

_MUJOCO = "Ant|HalfCheetah|Hopper|Humanoid|HumanoidStandup|Inverted(?:Double)?Pendulum|Reacher"
_SUCCESSORS = {
    rf"({_MUJOCO}|Swimmer|Walker2d)-v[0-3]": 4,
    r"(Pusher)-v[0-4]": 5,
    r"(BipedalWalker(?:Hardcore)?|LunarLander(?:Continuous)?|CarRacing)-v[0-2]": 3,
    r"(Pendulum)-v0": 1,
}
"""The ids that Gymnasium no longer makes, and the version that it does."""


class Contents(NamedTuple):
    presets: list[tuple[str, Imported]]
    """Each with its environment."""
    skipped: list[str]
    """Why, for each entry that cannot be used."""


def read_all(
    path: Path, algo: str | None, env: str | None, *, must_name_envs: bool = False
) -> Contents:
    """`algo` and `env` fill in what the file does not say, and pick among what it does."""
    entries = _for_algo(path, entries_in(path), algo)
    contents = Contents([], [])
    if env is not None:
        algos = dict.fromkeys(entry.algo for entry in entries)
        entries = [e for a in algos for e in _for_env([e for e in entries if e.algo == a], env)]
        if not entries:
            raise _nothing_for(path, env)
    elif must_name_envs and any(entry.env is None for entry in entries):
        raise InputError(f"{path} does not say which environment it is for. Give --env.")
    for entry in _current(entries):
        name = env or _successor(entry.env or "default")
        if not (entry.algo or algo):
            raise InputError(f"{path} does not say which algorithm it is for. Give --algo.")
        try:
            contents.presets.append((name, read_entry(path, entry, algo, name)))
        except InputError as error:
            contents.skipped.append(str(error))
    if not contents.presets:
        raise InputError(contents.skipped[0])
    return contents


def read_one(path: Path, entries: list[Entry], algo: str, env: str) -> Imported:
    for entry in _for_env(_for_algo(path, entries, algo), env):
        return read_entry(path, entry, algo, env)
    raise _nothing_for(path, env)


def read_entry(path: Path, entry: Entry, algo: str | None, env: str) -> Imported:
    with naming(f"{path}, {entry.env!s:.80}" if entry.env else path):
        imported = entry.read(one_of("algorithm", entry.algo or str(algo), MODELS))
    if algo not in (None, imported.algo):
        note = (
            f"This is only the {title_of(str(algo))} within the file's {title_of(imported.algo)}."
        )
        imported = Imported(str(algo), learner_of(imported.hyperparams), [note, *imported.notes])
    if entry.env and _successor(entry.env) == env != entry.env:
        imported.notes.insert(0, f"Gymnasium has retired {entry.env}. Its successor is {env}.")
    elif entry.env not in (None, env) and not imported.provenance:
        imported.notes.insert(0, f"These are the settings for {entry.env!s:.80}.")
    return imported


def _for_algo(path: Path, entries: list[Entry], algo: str | None) -> list[Entry]:
    """Its own, or else those of a method that is built on it."""
    fitting = [entry for entry in entries if not algo or entry.algo in (None, algo)]
    fitting = fitting or [e for e in entries if e.algo in MODELS and MODELS[e.algo].learner == algo]
    if not fitting:
        raise InputError(f"{path}: This preset is for {entries[0].algo:.80}, not {algo}.")
    return fitting


def _for_env(entries: list[Entry], env: str) -> list[Entry]:
    """Its own, else another version's, else the default, else the only one, else none."""
    names = [(entry.env or "default", entry) for entry in entries]
    choices = [entry for name, entry in names if name == env]
    choices += [
        entry
        for name, entry in sorted(names, key=lambda pair: pair[0], reverse=True)
        if _family(name) == _family(env)
    ]
    choices += [entry for name, entry in names if name == "default" or len(entries) == 1]
    return choices[:1]


def _nothing_for(path: Path, env: str) -> InputError:
    return InputError(f"{path} has no settings for {env}, and no default.")


def _current(entries: list[Entry]) -> list[Entry]:
    """Without those for a retired id whose successor has its own."""
    names = {(entry.env, entry.algo) for entry in entries}
    return [
        entry
        for entry in entries
        if not entry.env
        or (successor := _successor(entry.env)) == entry.env
        or (successor, entry.algo) not in names
    ]


def _successor(env: str) -> str:
    for pattern, version in _SUCCESSORS.items():
        if match := re.fullmatch(pattern, env):
            return f"{match[1]}-v{version}"
    return env


def _family(env: str) -> str:
    return re.sub(r"-v\d+$", "", env)

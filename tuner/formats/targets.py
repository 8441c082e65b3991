"""Exporting to another library. What it cannot express is found by importing the export again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from tuner.config import Hyperparams, learner_of, model_for, title_of
from tuner.errors import InputError
from tuner.formats.settings import Imported, shown

_REMARKS = {"action_scaling": " That changes nothing where the actions' bounds are -1 and 1."}


class Exported(NamedTuple):
    text: str
    notes: list[str]

    @classmethod
    def with_comments(cls, text: str, notes: list[str]) -> Self:
        comments = "".join(f"# {line}\n" for note in notes for line in note.splitlines())
        return cls(comments + text, notes)


@dataclass(frozen=True)
class Target:
    name: str
    write: Callable[[str, Hyperparams], dict[str, Any]]
    read: Callable[[str, dict[str, Any]], Imported]
    differences: Mapping[str, str]
    """For each algorithm that it has, how it differs whatever the settings."""

    def nearest(self, algo: str, hyperparams: Hyperparams) -> Hyperparams:
        """What the library does when given the export."""
        if algo not in self.differences:
            raise InputError(f"{self.name} has no {title_of(algo)}.")
        theirs = self.read(algo, self.write(algo, hyperparams)).hyperparams
        ours = hyperparams.flat()
        idle = hyperparams.idle_names() & theirs.idle_names()
        return theirs.with_values({name: ours[name] for name in idle})

    def losses(self, algo: str, hyperparams: Hyperparams) -> list[str]:
        ours, theirs = hyperparams.flat(), self.nearest(algo, hyperparams).flat()
        return [
            f"{self.name} cannot express {name} = {shown(value)}, and gets "
            f"{shown(theirs[name])}.{_REMARKS.get(name, '')}"
            for name, value in ours.items()
            if value != theirs[name]
        ]

    def export(self, document: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The library's settings, and notes on all that they do not carry."""
        whole = model_for(document["algo"]).parse(document["hyperparams"])
        algo, hyperparams = whole.learner, learner_of(whole)
        notes = self.losses(algo, hyperparams)
        if algo != document["algo"]:
            lost = ", ".join(name for name in whole.flat() if name not in hyperparams.flat())
            notes.insert(
                0,
                f"{self.name} has no {title_of(document['algo'])}. This is only its "
                f"{title_of(algo)}, which learns from the environment's rewards, without {lost}.",
            )
        notes.append(f"{self.name} always differs a little. {self.differences[algo]}")
        return self.write(algo, hyperparams), notes

"""The failures that tuner explains in words. Any other exception is a bug."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the likely fix."""


class TrainingError(RuntimeError):
    """Training gave no result: a run crashed, or diverged where a result was needed."""


class Diverged(TrainingError):
    """A run's numbers stopped being finite. To a study this is a bad result, not a failure."""


def unknown_version(what: object, found: object, known: int) -> InputError:
    return InputError(
        f"{what} has format version {found!r}, and this tuner reads version {known}. Upgrade tuner."
    )


def one_of(kind: str, name: str, known: Collection[str]) -> str:
    """`name` in lower case, if it is known."""
    if (folded := str(name).lower()) not in known:
        raise InputError(f"Unknown {kind} {name!r}. {did_you_mean(folded, known)}")
    return folded


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence offering the closest known word, or all of them if none is close."""
    known = list(known)
    close = get_close_matches(word, known, n=1) or get_close_matches(word.lower(), known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."

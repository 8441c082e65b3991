"""The flags that several commands share, and what is done with them."""

import ast
import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tuner.errors import InputError

MAX_VALUE_LENGTH = 10_000
MAX_VALUE_BRACKETS = 100
_WORDS = {"true": True, "false": False, "none": None, "null": None}

Env = Annotated[
    str, Option(metavar="ID", help="A Gymnasium id, such as Hopper-v4 or my_module:Env-v0.")
]
Algo = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="ppo, sac, gail, trex, trex_ppo or erl.",
        show_default="the preset file's, or ppo",
    ),
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda[:N]", help="Where the networks learn.")]
Steps = Annotated[
    float | None,
    Option(metavar="N", help="Environment steps in a run.", show_default="the preset's"),
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Fix a hyperparameter. May be repeated."),
]
EnvArg = Annotated[
    list[str] | None,
    Option(
        "--env-arg", metavar="KEY=VALUE", help="An argument for gymnasium.make. May be repeated."
    ),
]
Wrapper = Annotated[
    list[str] | None,
    Option(
        "--wrapper",
        metavar="CALL",
        help="Such as 'FrameStackObservation(4)' or module:Class. May be repeated.",
    ),
]
Physics = Annotated[
    str, Option(metavar="auto|envpool|warp", help="What simulates the training environments.")
]
Preset = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Ours, or a file that `import` reads.",
        show_default="the environment's",
    ),
]
Storage = Annotated[str, Option(metavar="PATH|URL", help="A SQLite file or a SQLAlchemy URL.")]
Study = Annotated[str | None, Option(metavar="NAME", help="The study's name.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]


def assignments(flag: str, texts: list[str] | None) -> dict[str, Any]:
    """The KEY=VALUE texts of a repeated flag."""
    values: dict[str, Any] = {}
    for text in texts or []:
        key, equals, literal = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(f"{flag} takes KEY=VALUE, not {text!r:.80}.")
        if len(literal) > MAX_VALUE_LENGTH or sum(map(literal.count, "[({")) > MAX_VALUE_BRACKETS:
            raise InputError(
                f"{flag} {key} is over the limit of {MAX_VALUE_LENGTH:,} characters or "
                f"{MAX_VALUE_BRACKETS} brackets."
            )
        value = _value(literal)
        if key in values and values[key] != value:
            raise InputError(f"{flag} gives {key} twice, with different values.")
        values[key] = value
    return values


def _value(text: str) -> Any:
    """JSON, or else text. Python's spellings count too: as text, False would be true."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return read(text)
    return text


def show(document: Any, as_json: bool, text: str) -> None:
    """Print a result, as `--json` asks."""
    print(json.dumps(document, indent=2) if as_json else text)

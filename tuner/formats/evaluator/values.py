"""The evaluator's values besides plain data, and the limits on all of them."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tuner.errors import InputError

MAX_WORK = 1_000_000
"""Values and characters that evaluating a file may make or visit."""
MAX_DEPTH = 32
MAX_INTEGER_BITS = 128

SPOILED = object()
"""The key under which a dict holds the `Unreadable` that may have changed it."""
_CONSTANTS = {"e": math.e, "inf": math.inf, "pi": math.pi}


class Unreadable(InputError):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"Line {line}: {reason}.")
        self.aliases: list[Any] = []
        """The values that it might be, or hold a part of. To change it may change them."""


class Outside(NamedTuple):
    """Something that the file imports or takes for granted, by its dotted name."""

    name: str
    line: int

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_class(self) -> bool:
        return bool(re.fullmatch(r"[A-Z]\w*[a-z]\w*|[A-Z]*ELU", self.last))

    def value(self) -> float | str:
        """A constant's number, or a class's name."""
        if self.name.partition(".")[0] in ("math", "np", "numpy") and self.last in _CONSTANTS:
            return _CONSTANTS[self.last]
        if self.is_class:
            return self.name
        raise Unreadable(self.line, f"{self.name:.80} has no value in this file")


class Allowance:
    def __init__(self) -> None:
        self._left = MAX_WORK

    def spend(self, amount: int = 1) -> None:
        self._left -= max(amount, 0)
        if self._left < 0:
            raise InputError(f"It takes more than {MAX_WORK:,} values and characters.")

    def walk(self, value: Any) -> Iterator[Any]:
        """The containers in `value`, itself included, each once."""
        pending, seen = [value], set()
        while pending:
            self.spend()
            if isinstance(item := pending.pop(), Unreadable):
                pending += item.aliases if id(item) not in seen else []
                seen.add(id(item))
            elif type(item) in (dict, list, tuple) and id(item) not in seen:
                seen.add(id(item))
                pending += item.values() if isinstance(item, dict) else item
                yield item


def as_data(value: Any) -> Any:
    """A copy in dicts, lists and scalars alone. Raises the first `Unreadable` that it holds."""
    allowance = Allowance()

    def copied(item: Any, depth: int) -> Any:
        allowance.spend(len(item) if isinstance(item, str) else 1)
        if depth > MAX_DEPTH:
            raise InputError(f"It is nested more than {MAX_DEPTH} deep.")
        if isinstance(item, Unreadable):
            raise item
        if isinstance(item, Outside):
            return item.value()
        if isinstance(item, dict):
            return {key: copied(part, depth + 1) for key, part in item.items()}
        if isinstance(item, list | tuple):
            return [copied(part, depth + 1) for part in item]
        return item

    return copied(value, 0)

"""When failures are more than a study should carry on through."""

import re
from collections.abc import Hashable

from tuner.workers import Failed

IN_A_ROW = 10
FIRST_ALIKE = 3


def kind_of(failure: Failed) -> str:
    """Its last line, without the numbers in which like failures differ."""
    return re.sub(r"0x\w+|[-+.\d]+", "", failure.gist)


class Failures:
    """Tasks count in the order of their starts. Failures end sooner, and would seem to bunch."""

    def __init__(self, *, is_new: bool) -> None:
        """`is_new` says that the study has yet to finish a trial."""
        self._is_new = is_new
        self._places: dict[Hashable, int] = {}
        self._kinds: dict[int, str] = {}

    def note_start(self, key: Hashable) -> None:
        """A task that is tried again keeps its place, and so counts once."""
        self._kinds.pop(self._places.setdefault(key, len(self._places)), None)

    def note_failure(self, key: Hashable, failure: Failed) -> None:
        """Raises the failure's own error if the study should stop."""
        kinds, place = self._kinds, self._places[key]
        kinds[place] = kind_of(failure)
        if self._is_new and all(kinds.get(p) == kinds[place] for p in range(FIRST_ALIKE)):
            raise failure.as_error(f"The first {FIRST_ALIKE} runs all failed alike.\n")
        for first in range(place - IN_A_ROW + 1, place + 1):
            if all(p in kinds for p in range(first, first + IN_A_ROW)):
                raise failure.as_error(f"{IN_A_ROW} runs in a row failed. The last:\n")

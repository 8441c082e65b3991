"""Finding the calls of a recording that need not wait for each other.

An update's kernels are too small to fill a GPU, so its time is that of its longest chain.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from torch import Tensor

from tuner.capture.recording import Call, buffer_of, tensors_in


class Turn(NamedTuple):
    lane: int
    after: list[int]
    """The calls on other lanes that must have finished, by their places in the recording."""


class _Access(NamedTuple):
    call: int
    start: int
    stop: int
    writes: bool

    @classmethod
    def to(cls, tensor: Tensor, call: int, *, writes: bool) -> "_Access":
        reach = sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
        start = tensor.data_ptr()
        return cls(call, start, start + (reach + 1) * tensor.element_size(), writes)

    def clashes(self, other: "_Access") -> bool:
        return (self.writes or other.writes) and self.start < other.stop and other.start < self.stop


def in_lanes(calls: list[Call], lanes: int) -> list[Turn]:
    """A lane's calls run in their order. Whatever the lanes' pace, the result is the same."""
    turns: list[Turn] = []
    latest, depths = [-1] * lanes, list[int]()
    for index, needed in enumerate(_prerequisites(calls)):
        # It goes on with the longest chain that it needs, or else takes the lane longest idle.
        chains = [earlier for earlier in needed if earlier in latest]
        lane = latest.index(max(chains, key=depths.__getitem__, default=min(latest)))
        last_needed = {turns[earlier].lane: earlier for earlier in needed}
        turns.append(Turn(lane, [e for other, e in last_needed.items() if other != lane]))
        depths.append(1 + max((depths[earlier] for earlier in needed), default=0))
        latest[lane] = index
    return turns


def _prerequisites(calls: list[Call]) -> Iterator[list[int]]:
    """For each call, in order, the earlier ones that write what it uses or use what it writes."""
    history: defaultdict[int, list[_Access]] = defaultdict(list)
    for index, call in enumerate(calls):
        # A call that returns nothing, as Adam's kernel, may write to any of its arguments.
        uses = [(tensor, not call.results) for tensor in tensors_in([call.args, call.kwargs])]
        needed = set()
        for tensor, writes in uses + [(result, True) for result in call.results]:
            access, earlier = _Access.to(tensor, index, writes=writes), history[buffer_of(tensor)]
            needed |= {other.call for other in earlier if access.clashes(other)}
            earlier.append(access)
        yield sorted(needed - {index})

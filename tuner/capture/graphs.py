"""CUDA graphs, with which one launch starts a whole update's kernels."""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch.cuda import Stream
from torch.overrides import TorchFunctionMode

from tuner.capture.branches import in_lanes
from tuner.capture.recording import Recorder

LANES = 4


def cuda_graph(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Do `work`, and return a function that does it again."""
    with Recorder() as recorder:
        work()  # capturing runs nothing
    streams, graph = _streams(device), torch.cuda.CUDAGraph()
    spreader = _Spreader(recorder, streams)
    with torch.cuda.stream(streams[0]):
        gc.disable()  # freeing an earlier run's graph would spoil the capture
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            for stream in streams[1:]:
                stream.wait_stream(streams[0])
            with spreader:
                work()
        finally:
            for stream in streams[1:]:
                streams[0].wait_stream(stream)
            torch.cuda.set_stream(streams[0])
            graph.capture_end()
            gc.enable()
    return graph.replay


@cache
def _streams(device: torch.device) -> list[Stream]:
    """The default stream cannot be captured."""
    streams = [Stream(device) for _ in range(LANES)]
    for stream in streams:
        with torch.cuda.stream(stream):  # cuBLAS takes a workspace for each, outside any graph
            torch.bmm(*torch.zeros(2, 2, 8, 8, device=device))
    torch.cuda.synchronize(device)
    return streams


class _Spreader(TorchFunctionMode):
    """As the recorded function runs again, it puts each call on its lane's stream."""

    def __init__(self, recorder: Recorder, streams: list[Stream]) -> None:
        turns = in_lanes(recorder.calls, len(streams))
        self._turns, self._streams = dict(zip(recorder.places, turns, strict=True)), streams
        self._finished: list[torch.cuda.Event] = []
        self._results: list[Any] = []  # freed, their memory could be reused while a lane reads it

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if turn := self._turns.get(len(self._results)):
            torch.cuda.set_stream(stream := self._streams[turn.lane])
            for earlier in turn.after:
                stream.wait_event(self._finished[earlier])
        self._results.append(func(*args, **kwargs or {}))
        if turn:
            self._finished.append(stream.record_event())
        return self._results[-1]

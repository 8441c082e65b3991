"""Running an update without the Python that describes it.

An update is a few hundred small tensor operations, and calling them costs more than they compute.
They are the same every time, so they are recorded once and replayed on fixed buffers: as a CUDA
graph, or as a list of calls on the CPU. That takes milliseconds, where compiling would take many
seconds for each new shape that a search tries.
"""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from tuner.capture.buffers import share_buffers
from tuner.capture.graphs import cuda_graph
from tuner.capture.kernels import Kernel, kernels_for
from tuner.capture.recording import Recorder


class Captured:
    """Calls one function once for each shape of its inputs, and replays it from then on.

    The function must act on tensors alone, and never look at their values. Whatever changes
    between calls is an input, a choice, or a tensor that is changed in place.
    """

    def __init__(self) -> None:
        self._recordings: dict[Hashable, tuple[tuple[Tensor, ...], Kernel]] = {}

    def __call__(
        self, function: Callable[..., None], inputs: tuple[Tensor, ...], *choices: Hashable
    ) -> None:
        """Do as `function(inputs, *choices)` does. `inputs` is a named tuple."""
        key = (*[tensor.shape for tensor in inputs], *choices)
        if key in self._recordings:
            places, replay = self._recordings[key]
            torch._foreach_copy_(places, inputs)
            replay()
        else:
            places = tree_map_only(Tensor, Tensor.clone, inputs)
            work = partial(function, places, *choices)
            replay = cuda_graph(work, places[0].device) if places[0].is_cuda else _record(work)
            self._recordings[key] = places, replay


def _record(work: Callable[[], None]) -> Kernel:
    with Recorder() as recorder:
        work()
    return partial(_replay, [k for c in share_buffers(recorder.calls) for k in kernels_for(c)])


@np.errstate(all="ignore")  # like torch; the learners check for divergence
def _replay(kernels: list[Kernel]) -> None:
    # Adam's averages for a dead unit sink to subnormal numbers, which are twice as slow.
    torch.set_flush_denormal(True)
    try:
        for kernel in kernels:
            kernel()
    finally:
        torch.set_flush_denormal(False)

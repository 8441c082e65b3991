"""Running an update without the Python that describes it.

An update is a few hundred small tensor operations, and calling them costs more than they compute.
They are the same every time, so they are recorded once and replayed on fixed buffers. That takes
milliseconds, where compiling would take many seconds for each new shape that a search tries.
"""

from collections.abc import Callable, Hashable

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from tuner.capture.buffers import share_buffers
from tuner.capture.kernels import Kernel, kernels_for
from tuner.capture.recording import Recorder


class Captured:
    """Calls one function once for each shape of its inputs, and replays it from then on.

    The function must act on tensors alone, and never look at their values. Whatever changes
    between calls is an input, a choice, or a tensor that is changed in place. Off the CPU, the
    function is simply called.
    """

    def __init__(self) -> None:
        self._recordings: dict[Hashable, tuple[tuple[Tensor, ...], list[Kernel]]] = {}

    def __call__(
        self, function: Callable[..., None], inputs: tuple[Tensor, ...], *choices: Hashable
    ) -> None:
        """Do as `function(inputs, *choices)` does. `inputs` is a named tuple."""
        key = (*[tensor.shape for tensor in inputs], *choices)
        if not inputs[0].is_cpu:
            function(inputs, *choices)
        elif key in self._recordings:
            places, kernels = self._recordings[key]
            torch._foreach_copy_(places, inputs)
            _replay(kernels)
        else:
            places = tree_map_only(Tensor, Tensor.clone, inputs)
            with Recorder() as recorder:
                function(places, *choices)
            kernels = [k for call in share_buffers(recorder.calls) for k in kernels_for(call)]
            self._recordings[key] = places, kernels


@np.errstate(all="ignore")  # like torch; the learners check for divergence
def _replay(kernels: list[Kernel]) -> None:
    # Adam's averages for a dead unit sink to subnormal numbers, which are twice as slow.
    torch.set_flush_denormal(True)
    try:
        for kernel in kernels:
            kernel()
    finally:
        torch.set_flush_denormal(False)

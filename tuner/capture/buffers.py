"""Laying a recording's intermediate results over each other, so that they stay in the cache."""

from collections import defaultdict

import torch
from torch import Tensor, UntypedStorage
from torch.utils._pytree import tree_map_only

from tuner.capture.recording import Call, buffer_of, tensors_in


def share_buffers(calls: list[Call]) -> list[Call]:
    """The same calls, each result in the latest buffer of its size that is no longer needed."""
    last_use = {buffer_of(t): index for index, call in enumerate(calls) for t in tensors_in(call)}
    taken: dict[int, UntypedStorage] = {}
    free: defaultdict[int, list[UntypedStorage]] = defaultdict(list)

    def moved(tensor: Tensor) -> Tensor:
        if (storage := taken.get(buffer_of(tensor))) is None:
            return tensor
        layout = tensor.storage_offset(), tensor.shape, tensor.stride()
        return torch.empty(0, dtype=tensor.dtype).set_(storage, *layout)

    shared = []
    for index, call in enumerate(calls):
        for result in call.results if call.allocates else ():
            own = result.untyped_storage()
            taken[buffer_of(result)] = free[own.nbytes()].pop() if free[own.nbytes()] else own
        shared.append(tree_map_only(Tensor, moved, call))
        for buffer in map(buffer_of, tensors_in(call)):
            if last_use[buffer] == index and buffer in taken:
                storage = taken.pop(buffer)
                free[storage.nbytes()].append(storage)
    return shared

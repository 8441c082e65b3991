"""The quickest way to repeat each recorded call on a CPU.

NumPy starts an operation five times as fast as torch, so it takes the small ones, on views of the
same memory. It also takes tanh and float32 products of any size, at which it is simply faster.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils._pytree import tree_map_only

from tuner.capture.recording import Call, tensors_in

type Kernel = Callable[[], object]
type Array = NDArray[Any]

SMALL = 8192
"""Elements. Beyond this, torch makes up for its slower start."""
_ANY_SIZE = {"bmm", "dot", "sum", "tanh"}
_COPIES = {"clone", "contiguous", "float", "to"}
_TAKES_OUT = {"add", "baddbmm", "bmm", "cat", "index_select", "mul", "sub", "sum"}


def kernels_for(call: Call) -> list[Kernel]:
    function, args, kwargs, results, _ = call
    name = function.__name__.partition(".")[0].strip("_")
    if name in _COPIES:
        return kernels_for(_in_place(Tensor.copy_, results[0], args[0]))
    if any(tensor.dtype is torch.bfloat16 for tensor in tensors_in(call)):  # NumPy has none
        return [_in_torch(name, call)]
    if function is torch.baddbmm and not kwargs:
        product = kernels_for(call._replace(function=torch.bmm, args=args[1:]))
        return product + kernels_for(_in_place(Tensor.add_, results[0], args[0]))
    if name in _IN_NUMPY and (name in _ANY_SIZE or results[0].numel() <= SMALL):
        options = {key: v for key, v in kwargs.items() if key not in ("out", "grad_input")}
        arrays, options = tree_map_only(Tensor, Tensor.numpy, ((results[0], *args), options))
        return _IN_NUMPY[name](*arrays, **options)
    return [_in_torch(name, call)]


def _in_place(method: Callable[..., Any], target: Tensor, source: Tensor) -> Call:
    return Call(method, (target, source), {}, [target], allocates=False)


def _in_torch(name: str, call: Call) -> Kernel:
    function, args, kwargs, results, allocates = call
    if not allocates:
        return partial(function, *args, **kwargs)
    if name in _TAKES_OUT:
        return partial(getattr(torch, name), *args, **kwargs, out=results[0])

    def call_and_copy() -> None:
        for place, result in zip(results, tensors_in(function(*args, **kwargs)), strict=True):
            place.copy_(result)

    return call_and_copy


def _apply(ufunc: np.ufunc, out: Array, *operands: Any) -> list[Kernel]:
    # A Python number would be converted on every call.
    dtype = next(x.dtype for x in operands if isinstance(x, np.ndarray))
    arrays = [x if isinstance(x, np.ndarray) else np.array(x, dtype) for x in operands]
    return [partial(ufunc, *arrays, out=out)]


def _weighted(ufunc: np.ufunc, out: Array, a: Array, b: Any, alpha: float = 1) -> list[Kernel]:
    if alpha == 1:
        return _apply(ufunc, out, a, b)
    scaled = np.empty_like(b)
    return _apply(np.multiply, scaled, b, alpha) + _apply(ufunc, out, a, scaled)


def _addcmul(out: Array, a: Array, b: Array, c: Array, value: float = 1) -> list[Kernel]:
    product = b * c if b.ndim or c.ndim else np.empty_like(b)
    return _apply(np.multiply, product, b, c) + _weighted(np.add, out, a, product, value)


def _clamp(out: Array, x: Array, min: Any = -np.inf, max: Any = np.inf) -> list[Kernel]:
    return _apply(np.maximum, out, x, min) + _apply(np.minimum, out, out, max)


def _tanh_backward(out: Array, grad: Array, y: Array) -> list[Kernel]:
    slope = np.empty_like(y)
    steps = _apply(np.square, slope, y) + _apply(np.subtract, slope, 1, slope)
    return steps + _apply(np.multiply, out, grad, slope)


def _sum(out: Array, x: Array, dim: int | None = None, keepdim: bool = False) -> list[Kernel]:
    # As a product with ones, which unlike a reduction is quick along short rows too.
    if keepdim and x.ndim == 3 and dim == 1:
        return _apply(np.matmul, out, np.ones((1, x.shape[1]), x.dtype), x)
    if keepdim and x.ndim == 3 and dim in (2, -1):
        return _apply(np.matmul, out, x, np.ones((x.shape[2], 1), x.dtype))
    return [partial(np.add.reduce, x, dim, None, out, keepdim)]


_UFUNCS: dict[str, np.ufunc] = {
    "abs": np.absolute,
    "bmm": np.matmul,
    "div": np.divide,
    "dot": np.matmul,
    "exp": np.exp,
    "gt": np.greater,
    "log1p": np.log1p,
    "lt": np.less,
    "minimum": np.minimum,
    "mul": np.multiply,
    "ne": np.not_equal,
    "neg": np.negative,
    "remainder": np.remainder,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
}
_IN_NUMPY: dict[str, Callable[..., list[Kernel]]] = {
    **{name: partial(_apply, ufunc) for name, ufunc in _UFUNCS.items()},
    "add": partial(_weighted, np.add),
    "sub": partial(_weighted, np.subtract),
    "addcmul": _addcmul,
    "cat": lambda out, parts, dim=0: [partial(np.concatenate, parts, dim, out)],
    "clamp": _clamp,
    "copy": lambda out, _, source: [partial(np.copyto, out, source, "unsafe")],
    "masked_fill": lambda out, x, mask, value: [
        partial(np.copyto, out, np.array(value, out.dtype), where=mask)
    ],
    "relu": lambda out, x: _apply(np.maximum, out, x, 0),
    "sum": _sum,
    "tanh_backward": _tanh_backward,
}
"""By torch's name. Each takes the result's place, and then torch's arguments."""

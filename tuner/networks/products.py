"""Batched matrix products, in whichever way is fastest for their size and this hardware.

torch hands float32 products to MKL, which uses AVX-512 on Intel's processors alone. So large ones
go to oneDNN, which takes 10 µs to set up but can apply an activation on the way out. Where the
processor has bfloat16, which torch itself sends to oneDNN, that is twice as fast again.

Shapes are a (M, I, K), b (M, K, J) and bias (M, 1, J).
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from tuner.networks.activations import ACTIVATIONS

HAS_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
HAS_BFLOAT16 = HAS_ONEDNN and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
_ONEDNN_ACTIVATIONS = {"linear": "none", "tanh": "tanh", "relu": "relu", "sigmoid": "sigmoid"}


def bfloat16_pays(weights: Sequence[Tensor], rows: int, device: torch.device) -> bool:
    """Whether layers with these weights gain more by bfloat16 than it costs to set up."""
    large = any(rows * weight.numel() >= 3_000_000 for weight in weights)
    return large and HAS_BFLOAT16 and device.type == "cpu"


def affine(a: Tensor, b: Tensor, bias: Tensor, activation: str) -> Tensor:
    """activation(a @ b + bias)"""
    # Taken by itself, tanh of bfloat16 costs as much as the product.
    fuses_tanh = activation == "tanh" and a.dtype is torch.bfloat16 and HAS_BFLOAT16
    if not (fuses_tanh or _suits_onednn(a, b)):
        return ACTIVATIONS[activation].forward(torch.baddbmm(bias, a, b))
    if activation in _ONEDNN_ACTIVATIONS:
        return _onednn(a, b, bias, _ONEDNN_ACTIVATIONS[activation])
    return ACTIVATIONS[activation].forward(_onednn(a, b, bias))


def product(a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
    """a @ b. `out` is float32."""
    if a.shape[2] == 1:
        result = a * b
    elif a.dtype is torch.bfloat16:
        result = torch.bmm(a, b)
    elif _suits_onednn(a, b):
        result = _onednn(a, b)
    else:
        return torch.bmm(a, b, out=out)
    return result if out is None else out.copy_(result)


def _suits_onednn(a: Tensor, b: Tensor) -> bool:
    rows, (_, inner, columns) = a.shape[1], b.shape
    large = min(rows, inner, columns) >= 48 and rows * inner * columns >= 6_000_000
    return large and HAS_ONEDNN and a.is_cpu and a.dtype is torch.float32


def _onednn(a: Tensor, b: Tensor, bias: Tensor | None = None, then: str = "none") -> Tensor:
    linear = torch.ops.mkldnn._linear_pointwise.default
    results: list[Tensor] = [
        linear(a[m : m + 1], b[m].T, None if bias is None else bias[m, 0], then, [], "")
        for m in range(b.shape[0])
    ]
    return torch.cat(results) if len(results) > 1 else results[0]

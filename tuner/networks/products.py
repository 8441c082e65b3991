"""Batched matrix products, on whichever library is faster for their size and this hardware.

torch hands float32 products to MKL, which uses AVX-512 on Intel's processors alone. oneDNN uses it
on all, so on AMD's it is twice as fast, once a product outweighs its 10 µs of set-up. It can also
apply an activation on the way out. Shapes are a (M, I, K), b (M, K, J) and bias (M, 1, J).
"""

import torch
from torch import Tensor

ONEDNN_ACTIVATIONS = {"linear": "none", "tanh": "tanh", "relu": "relu", "sigmoid": "sigmoid"}
_HAS_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)


def suits_onednn(a: Tensor, b: Tensor) -> bool:
    # A thin product costs about as much as one with 64 on its thin side.
    members, inner, columns = b.shape
    large = a.shape[1] * max(inner, 64) * max(columns, 64) >= 1_500_000
    return large and members == 1 and min(inner, columns) > 1 and _HAS_ONEDNN and a.is_cpu


def onednn_product(a: Tensor, b: Tensor, bias: Tensor | None = None, then: str = "none") -> Tensor:
    flat_bias = None if bias is None else bias[0, 0]
    result: Tensor = torch.ops.mkldnn._linear_pointwise.default(a, b[0].T, flat_bias, then, [], "")
    return result


def product(a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
    if min(*a.shape[1:], b.shape[2]) < 32 or not suits_onednn(a, b):
        return torch.bmm(a, b, out=out)
    return onednn_product(a, b) if out is None else out.copy_(onednn_product(a, b))

"""Parameters, and Adam on one flat buffer that holds them all."""

import math
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor

from tuner.errors import Diverged

CUDA_PIECES = 32
"""About as many tensors as one launch of the kernel takes."""


class Parameter:
    """A learned tensor, and the place where a backward pass writes its gradient."""

    def __init__(self, value: Tensor) -> None:
        self.value = value
        self.grad = torch.zeros_like(value)
        self.rounded: Tensor | None = None
        """A bfloat16 copy to compute with. Whoever changes the value calls `round`."""

    @classmethod
    def holding(cls, parameters: Sequence["Parameter"], device: torch.device) -> Self:
        """A flat parameter on `device`. The given ones become views of it."""
        whole = cls(torch.cat([p.value.flatten() for p in parameters]).to(device))
        if any(p.rounded is not None for p in parameters):
            whole.keep_rounded()
        start = 0
        for parameter in parameters:
            shape, part = parameter.value.shape, slice(start, start + parameter.value.numel())
            parameter.value = whole.value[part].view(shape)
            parameter.grad = whole.grad[part].view(shape)
            if whole.rounded is not None:
                parameter.rounded = whole.rounded[part].view(shape)
            start = part.stop
        return whole

    def keep_rounded(self) -> None:
        self.rounded = self.value.bfloat16()

    def round(self) -> None:
        if self.rounded is not None:
            self.rounded.copy_(self.value)

    def seen_as(self, dtype: torch.dtype) -> Tensor:
        return self.value if self.rounded is None or dtype is torch.float32 else self.rounded

    def follow(self, leader: "Parameter", share: float) -> None:
        """Move `share` of the way to `leader`."""
        self.value.lerp_(leader.value, share)
        self.round()


class Adam:
    """Adam with optional gradient clipping, as a few kernels whatever the number of parameters."""

    def __init__(
        self,
        parameters: Sequence[Parameter],
        rate: float,
        device: torch.device,
        *,
        epsilon: float = 1e-8,
        max_norm: float | None = None,
    ) -> None:
        self.whole = Parameter.holding(parameters, device)
        self.rate = torch.full((), rate, device=device)
        self._epsilon = epsilon
        self._max_norm = None if max_norm is None else torch.full((), max_norm, device=device)
        self._steps = torch.zeros((), device=device)
        mean, square = torch.zeros_like(self.whole.value), torch.zeros_like(self.whole.value)
        # CUDA's kernel gives each 65,536 values of a tensor to one block, which takes 70 µs.
        size = 4 * math.ceil(len(mean) / 4 / (CUDA_PIECES if mean.is_cuda else 1))
        tensors = self.whole.value, self.whole.grad, mean, square
        self._pieces = [list(tensor.split(size)) for tensor in tensors]

    def step(self) -> None:
        excess = None
        if self._max_norm is not None:
            excess = self.whole.grad.dot(self.whole.grad).sqrt_().div_(self._max_norm).clamp_(min=1)
        values, grads, means, squares = self._pieces
        # The kernel behind `torch.optim.Adam(fused=True)`. That class takes longer than the
        # kernel does, and importing the compiler it uses adds seconds to start-up.
        torch._fused_adam_(
            values,
            grads,
            means,
            squares,
            [],
            [self._steps.add_(1)] * len(values),
            lr=self.rate,
            beta1=0.9,
            beta2=0.999,
            eps=self._epsilon,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
            grad_scale=excess,
        )
        self.whole.round()

    def check_finite(self) -> None:
        if not math.isfinite(self.whole.value.sum()):
            raise Diverged("the networks' weights are no longer finite")

"""Parameters, and Adam on one flat buffer that holds them all."""

from collections.abc import Sequence

import torch
from torch import Tensor


class Parameter:
    """A learned tensor, and the place where a backward pass writes its gradient."""

    def __init__(self, value: Tensor) -> None:
        self.value = value
        self.grad = torch.zeros_like(value)


class Adam:
    """Adam with gradient clipping, as three kernels whatever the number of parameters.

    It moves its parameters to `device`, where they become views of `values` and `grads`.
    """

    def __init__(
        self, parameters: Sequence[Parameter], rate: float, max_norm: float, device: torch.device
    ) -> None:
        self.values = torch.cat([p.value.flatten() for p in parameters]).to(device)
        self.grads = torch.zeros_like(self.values)
        sizes = [p.value.numel() for p in parameters]
        views = zip(parameters, self.values.split(sizes), self.grads.split(sizes), strict=True)
        for parameter, value, grad in views:
            shape = parameter.value.shape
            parameter.value, parameter.grad = value.view(shape), grad.view(shape)

        self.rate = torch.full((), rate, device=device)
        self._max_norm = torch.full((), max_norm, device=device)
        self._one = torch.ones((), device=device)
        self._steps = torch.zeros((), device=device)
        self._mean, self._square = torch.zeros_like(self.values), torch.zeros_like(self.values)

    def step(self) -> None:
        excess = torch.linalg.vector_norm(self.grads).div_(self._max_norm).clamp_min_(self._one)
        # The kernel behind `torch.optim.Adam(fused=True)`. That class takes longer than the
        # kernel does, and importing the compiler it uses adds seconds to start-up.
        torch._fused_adam_(
            [self.values],
            [self.grads],
            [self._mean],
            [self._square],
            [],
            [self._steps.add_(self._one)],
            lr=self.rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-5,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
            grad_scale=excess,
        )

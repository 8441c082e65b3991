"""Action distributions on an actor's outputs, with hand-written gradients.

A sample is the outputs plus noise, so a whole rollout's noise can be drawn beforehand. Outputs and
samples are (M, B, A). Log-probabilities are (M, B, 1), up to a constant.
"""

import math
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tuner.networks.optimizer import Parameter


class Distribution(Protocol):
    parameters: list[Parameter]

    def noise(self, random: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]: ...

    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor: ...

    def backward(self, grad: Tensor, entropy_grad: float) -> Tensor:
        """The gradient at the outputs of the latest `log_prob`. Writes its own parameters' too.

        `grad` is the loss's gradient at each log-probability, `entropy_grad` at the mean entropy.
        """

    def remember(self) -> None:
        """Make the present parameters the old ones that `kl` compares with."""

    def kl(self, old_outputs: Tensor, outputs: Tensor) -> Tensor:
        """The mean of KL(old ‖ present), a scalar."""


class Gaussian:
    """Independent normals around the outputs, with a learned deviation for each dimension."""

    LOG_STD_RANGE = (-20.0, 4.0)

    def __init__(self, size: int, std: float) -> None:
        self.log_std = Parameter(torch.full((1, 1, size), math.log(std)))
        self.parameters = [self.log_std]

    def noise(self, random: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
        std: NDArray[np.float32] = self._bounded_log_std().exp().cpu().numpy().ravel()
        return random.standard_normal(shape, np.float32) * std

    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor:
        log_std = self._bounded_log_std()
        self._std = log_std.exp()
        self._z = (samples - outputs).div_(self._std)
        self._z_squared = self._z * self._z
        return torch.add(log_std, self._z_squared, alpha=0.5).sum(-1, keepdim=True).neg_()

    def backward(self, grad: Tensor, entropy_grad: float) -> Tensor:
        # d log p / d log σ = z² − 1, and d entropy / d log σ = 1.
        torch.bmm(grad.mT, self._z_squared.sub_(1), out=self.log_std.grad).add_(entropy_grad)
        return self._z.div_(self._std).mul_(grad)

    def remember(self) -> None:
        self._old_log_std = self._bounded_log_std().clone()

    def kl(self, old_outputs: Tensor, outputs: Tensor) -> Tensor:
        log_std = self._bounded_log_std()
        shrink = self._old_log_std - log_std
        spread = torch.expm1(2 * shrink).mul_(0.5).sub_(shrink)
        shift = (outputs - old_outputs).div_(log_std.exp())
        return torch.addcmul(spread, shift, shift, value=0.5).sum(-1).mean()

    def _bounded_log_std(self) -> Tensor:
        return self.log_std.value.clamp_(*self.LOG_STD_RANGE)


class Categorical:
    """A choice with the outputs as logits: the largest entry of a sample with Gumbel noise."""

    def __init__(self) -> None:
        self.parameters: list[Parameter] = []

    def noise(self, random: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
        return random.gumbel(size=shape).astype(np.float32)

    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor:
        self._log_p = outputs.log_softmax(-1)
        self._choices = samples.argmax(-1, keepdim=True)
        return self._log_p.gather(-1, self._choices)

    def backward(self, grad: Tensor, entropy_grad: float) -> Tensor:
        p = self._log_p.exp()
        entropy = -(p * self._log_p).sum(-1, keepdim=True)
        through_entropy = (self._log_p + entropy) * (entropy_grad / grad.shape[1])
        return (-p * (grad + through_entropy)).scatter_add_(-1, self._choices, grad)

    def remember(self) -> None:
        """The outputs are all there is to remember."""

    def kl(self, old_outputs: Tensor, outputs: Tensor) -> Tensor:
        old = old_outputs.log_softmax(-1)
        return (old.exp() * (old - outputs.log_softmax(-1))).sum(-1).mean()

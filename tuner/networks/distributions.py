"""Action distributions on an actor's outputs, with hand-written gradients.

A sample is a function of the outputs and of noise, so a whole rollout's noise can be drawn
beforehand. Samples are (M, B, A) and log-probabilities (M, B, 1).
"""

import math
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from tuner.errors import Diverged
from tuner.networks.optimizer import Parameter
from tuner.networks.policy import Floats


class Distribution(Protocol):
    """Its samples are the outputs plus noise. Its log-probabilities may lack a constant."""

    parameters: list[Parameter]

    def noise(self, random: np.random.Generator, shape: tuple[int, ...]) -> Floats: ...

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
        self._old_log_std: Tensor | None = None

    def noise(self, random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        std: Floats = self._bounded_log_std().exp().cpu().numpy().ravel()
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
        if self._old_log_std is None:  # only now is the device known
            self._old_log_std = torch.empty_like(self.log_std.value)
        self._old_log_std.copy_(self._bounded_log_std())

    def kl(self, old_outputs: Tensor, outputs: Tensor) -> Tensor:
        log_std = self._bounded_log_std()
        assert self._old_log_std is not None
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

    def noise(self, random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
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


class SquashedGaussian:
    """tanh of independent normals. The outputs are their means, then their log deviations.

    Its samples are reparameterised, so a gradient at a sample reaches the outputs. Its
    log-probabilities are exact, because they are compared with a target entropy.
    """

    LOG_STD_RANGE = (-20.0, 2.0)

    def explore(self, outputs: Any, noise: Any) -> Any:
        """Samples to act on, from `noise` of (N, A). NumPy's arrays have a shorter way."""
        if isinstance(outputs, Tensor):
            return self.sample(outputs[None], noise.T[None])[0][0]
        size, (low, high) = noise.shape[-1], self.LOG_STD_RANGE
        log_std: Floats = np.minimum(np.maximum(outputs[..., size:], low), high)
        samples = np.tanh(outputs[..., :size] + np.exp(log_std) * noise)
        if math.isnan(samples.sum()):
            raise Diverged("the actor's outputs are no longer finite")
        return samples

    def sample(self, outputs: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Samples and their log-probabilities, from standard normal `noise`, (M, A, B)."""
        # With the batch as the last axis, each operation runs along long rows instead of short.
        mean, unbounded = outputs.mT.contiguous().chunk(2, 1)
        log_std = unbounded.clamp(*self.LOG_STD_RANGE)
        spread = log_std.exp().mul_(noise)
        drawn = mean + spread
        samples = drawn.tanh()
        self._trace = samples, spread, log_std != unbounded
        # log(1 − tanh²(u)) = −2 (|u| − log(1 + |tanh u|)), which stays finite as tanh saturates.
        squeeze = drawn.abs_().sub_(samples.abs().log1p_())
        terms = log_std.addcmul_(noise, noise, value=0.5).sub_(squeeze, alpha=2)
        constant = noise.shape[1] * math.log(2 * math.pi) / 2
        return samples.mT, terms.sum(1, keepdim=True).add_(constant).neg_().mT

    def backward(self, sample_grad: Tensor, log_prob_grad: Tensor) -> Tensor:
        """The gradient at the first rows of the latest outputs. `log_prob_grad` is a scalar."""
        samples, spread, bounded = (x[..., : sample_grad.shape[1]] for x in self._trace)
        mean_grad = torch.ops.aten.tanh_backward.default(sample_grad.mT.contiguous(), samples)
        mean_grad.addcmul_(samples, log_prob_grad, value=2)
        log_std_grad = (mean_grad * spread).sub_(log_prob_grad).masked_fill_(bounded, 0)
        return torch.cat([mean_grad, log_std_grad], 1).mT

"""Running statistics for standardising observations and rewards."""

import torch
from torch import Tensor

from tuner.networks.policy import CLIP


class Normalizer:
    """The mean and deviation of every sample seen so far. It changes nothing until updated."""

    def __init__(self, size: int, device: torch.device) -> None:
        self._count = 0
        self._mean = torch.zeros(size, dtype=torch.float64, device=device)
        self._variance = torch.ones_like(self._mean)
        self.mean, self.scale = self._mean.float(), self._variance.float()

    def update(self, samples: Tensor) -> None:
        """Take in `samples`, (..., size)."""
        samples = samples.flatten(end_dim=-2).double()
        self._count += len(samples)
        share = len(samples) / self._count
        mean = samples.mean(0)
        variance = (samples - mean).square_().mean(0)
        shift = mean - self._mean
        self._variance.lerp_(variance, share).addcmul_(shift, shift, value=share * (1 - share))
        self._mean.add_(shift, alpha=share)
        self.mean.copy_(self._mean)
        self.scale.copy_(1 / (self._variance.sqrt() + 1e-6))

    def __call__(self, x: Tensor) -> Tensor:
        return (x - self.mean).mul_(self.scale).clamp_(-CLIP, CLIP)

"""Deterministic actors of one shape, which act as one network."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from tuner.networks.mlp import MLP
from tuner.networks.optimizer import Parameter
from tuner.networks.policy import CLIP, Floats, Layer, Policy


class Population:
    """Its members are shaped as the policy `like`, and see observations as that one does."""

    def __init__(self, size: int, like: Policy, seed: int, device: torch.device) -> None:
        """`device` is where the environments are."""
        sizes = [like.sizes[0], *(len(layer.bias) for layer in like.layers)]
        activations = [layer.activation for layer in like.layers]
        self._network = MLP(sizes, activations, 1.0, torch.Generator().manual_seed(seed), size)
        Parameter.holding(self._network.parameters, device)
        self._device, self.size = device, size
        self.observe_as(like)

    def observe_as(self, like: Policy) -> None:
        self._like = like
        self._statistics = [torch.tensor(x, device=self._device) for x in like.standardizer or ()]

    def samples(self, observations: Any) -> Any:
        """(N, A), for (N, observation_size). Each member in turn has N / size of the rows."""
        x = torch.asarray(observations, dtype=torch.float32)
        if self._statistics:
            mean, scale = self._statistics
            x = (x - mean).mul_(scale).clamp_(-CLIP, CLIP)
        samples = self._network(x.view(self.size, -1, x.shape[1])).flatten(0, 1)
        return samples if isinstance(observations, Tensor) else samples.numpy()

    def genomes(self) -> list[list[Floats]]:
        """A copy of each member's weights and then its biases."""
        arrays = [p.value.numpy(force=True).copy() for p in self._network.parameters]
        depth = len(arrays) // 2
        columns = arrays[:depth] + [biases[:, 0] for biases in arrays[depth:]]
        return [list(genome) for genome in zip(*columns, strict=True)]

    def take(self, genomes: Sequence[list[Floats]]) -> None:
        for member, genome in enumerate(genomes):
            for parameter, array in zip(self._network.parameters, genome, strict=True):
                parameter.value[member] = torch.from_numpy(array)

    def policy(self, genome: list[Floats]) -> Policy:
        depth, layers = len(genome) // 2, self._like.layers
        parts = zip(genome[:depth], genome[depth:], layers, strict=True)
        return replace(self._like, layers=[Layer(w, b, like.activation) for w, b, like in parts])


def genome_of(policy: Policy) -> list[Floats]:
    return [layer.weight for layer in policy.layers] + [layer.bias for layer in policy.layers]

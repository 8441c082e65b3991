"""Acting on what torch has learned so far, wherever that is quickest."""

from collections.abc import Sized
from typing import Any, NamedTuple, Protocol, cast

import torch
from torch import Tensor

from tuner.capture import Captured
from tuner.networks.mlp import MLP
from tuner.networks.normalizer import Normalizer
from tuner.networks.policy import (
    ContinuousActions,
    DiscreteActions,
    Floats,
    Layer,
    Policy,
    Standardizer,
)

ROUND_TRIP = 3_000_000
"""The multiplications that a core does in the time that it takes to ask a GPU for them."""


class Actor(Protocol):
    """What a rollout is collected with. Its arrays are of the environment's kind."""

    @property
    def sizes(self) -> tuple[int, int]: ...

    @property
    def to_actions(self) -> Any: ...

    def outputs(self, observations: Any) -> Any: ...


class Acting:
    """A network as a `Policy` in NumPy, and as an `Actor`. An optimiser must have it already."""

    def __init__(
        self,
        network: MLP,
        normalizer: Normalizer | None,
        to_actions: ContinuousActions | DiscreteActions,
        observations: Sized,
    ) -> None:
        """`observations` are one step's, which show their kind and number."""
        tensors = [parameter.value for parameter in network.parameters]
        tensors += [normalizer.mean, normalizer.scale] if normalizer else []
        self._flat, self._host = [tensor.view(-1) for tensor in tensors], None
        if tensors[0].is_cuda:
            sizes = [tensor.numel() for tensor in tensors]
            self._host = torch.empty(sum(sizes), pin_memory=True)
            tensors = list(map(Tensor.view_as, self._host.split_with_sizes(sizes), tensors))
        self._policy = _policy_on(tensors, network, to_actions)

        self._on_device: Actor | None = None
        if isinstance(observations, Tensor):
            self._on_device = _Resident(network, normalizer, self._policy)
        elif self._host is not None and len(observations) * len(self._host) > ROUND_TRIP:
            self._on_device = _Offloaded(network, normalizer, self._policy, observations)

    def policy(self) -> Policy:
        """As it is now. Learning goes on in its memory, so keep only a copy."""
        if self._host is not None:
            self._host.copy_(torch.cat(self._flat))
        return self._policy

    def actor(self) -> Actor:
        return self._on_device or self.policy()


def _policy_on(
    tensors: list[Tensor], network: MLP, to_actions: ContinuousActions | DiscreteActions
) -> Policy:
    """`tensors` are the weights, the biases and any statistics. It shares their memory."""
    arrays, depth = [tensor.numpy() for tensor in tensors], len(network.layers)
    layers = [
        Layer(arrays[index][0], arrays[depth + index][0, 0], layer.activation)
        for index, layer in enumerate(network.layers)
    ]
    statistics = arrays[2 * depth :]
    return Policy(Standardizer(*statistics) if statistics else None, layers, to_actions)


def _outputs(network: MLP, normalizer: Normalizer | None, observations: Tensor) -> Tensor:
    return network((normalizer(observations) if normalizer else observations)[None])[0]


class _Resident:
    """For environments that are on the device themselves."""

    def __init__(self, network: MLP, normalizer: Normalizer | None, policy: Policy) -> None:
        self._network, self._normalizer, self.sizes = network, normalizer, policy.sizes
        device, bounds = network.parameters[0].value.device, policy.to_actions
        self._bounds = [torch.tensor(x, device=device) for x in cast(ContinuousActions, bounds)]

    def outputs(self, observations: Tensor) -> Tensor:
        return _outputs(self._network, self._normalizer, observations)

    def to_actions(self, samples: Tensor) -> Tensor:
        centre, radius, low, high = self._bounds
        return centre.addcmul(samples, radius).clamp_(low, high)


class _Question(NamedTuple):
    observations: Tensor


class _Offloaded:
    """For environments on the CPU that are so many that the trip to the GPU pays."""

    def __init__(
        self, network: MLP, normalizer: Normalizer | None, policy: Policy, observations: Sized
    ) -> None:
        self._network, self._normalizer = network, normalizer
        self.sizes, self.to_actions = policy.sizes, policy.to_actions
        device = network.parameters[0].value.device
        self._answer = torch.empty(len(observations), self.sizes[1], device=device)
        self._captured = Captured()

    def outputs(self, observations: Floats) -> Floats:
        on_device = torch.from_numpy(observations).to(self._answer.device, non_blocking=True)
        self._captured(self._forward, _Question(on_device))
        return self._answer.numpy(force=True)

    def _forward(self, question: _Question) -> None:
        self._answer.copy_(_outputs(self._network, self._normalizer, question.observations))

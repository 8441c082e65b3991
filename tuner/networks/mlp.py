"""A multilayer perceptron with a hand-written backward pass."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from tuner.networks.optimizer import Parameter
from tuner.networks.policy import Layer
from tuner.networks.products import ONEDNN_ACTIVATIONS, onednn_product, product, suits_onednn

aten = torch.ops.aten
_ONE = torch.ones(())  # a Python number would be wrapped in a new tensor on every call


class Activation(NamedTuple):
    forward: Callable[[Tensor], Tensor]
    """May overwrite its argument."""
    backward: Callable[[Tensor, Tensor], Tensor]
    """The gradient at the input, from the gradient at the output and the output."""


def _tanh(x: Tensor) -> Tensor:
    """tanh(x) = 2σ(2x) − 1. On a CPU, torch's sigmoid is eight times as fast as its tanh."""
    x.add_(x).sigmoid_()
    return x.add_(x).sub_(_ONE)


ACTIVATIONS = {
    "linear": Activation(lambda x: x, lambda grad, y: grad),
    "tanh": Activation(_tanh, aten.tanh_backward.default),
    "sigmoid": Activation(torch.sigmoid_, aten.sigmoid_backward.default),
    "relu": Activation(torch.relu_, lambda grad, y: aten.threshold_backward.default(grad, y, 0)),
    "elu": Activation(
        torch.nn.functional.elu_, lambda grad, y: aten.elu_backward.default(grad, 1, 1, 1, True, y)
    ),
}


def _layer(x: Tensor, weight: Tensor, bias: Tensor, activation: str) -> Tensor:
    if not suits_onednn(x, weight):
        return ACTIVATIONS[activation].forward(torch.baddbmm(bias, x, weight))
    if activation in ONEDNN_ACTIVATIONS:
        return onednn_product(x, weight, bias, then=ONEDNN_ACTIVATIONS[activation])
    return ACTIVATIONS[activation].forward(onednn_product(x, weight, bias))


class MLP:
    """M networks of one shape, evaluated together: (M, B, sizes[0]) to (M, B, sizes[-1]).

    Weights start orthogonal, with gain √2 in the hidden layers, and biases at zero.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activations: Sequence[str],
        output_gain: float,
        generator: torch.Generator,
        members: int = 1,
    ) -> None:
        self.activations = list(activations)
        self.weights = [Parameter(torch.empty(members, *shape)) for shape in pairwise(sizes)]
        self.biases = [Parameter(torch.zeros(members, 1, size)) for size in sizes[1:]]
        self.parameters = self.weights + self.biases
        for weight in self.weights:
            gain = output_gain if weight is self.weights[-1] else math.sqrt(2)
            for member in weight.value:
                torch.nn.init.orthogonal_(member, gain, generator)
        self._layers = list(zip(self.weights, self.biases, activations, strict=True))
        self._trace: list[Tensor] = []

    def __call__(self, x: Tensor) -> Tensor:
        self._trace = [x]
        for weight, bias, activation in self._layers:
            x = _layer(x, weight.value, bias.value, activation)
            self._trace.append(x)
        return x

    def backward(self, grad: Tensor) -> None:
        """Write every parameter's gradient, given the gradient at the latest call's output."""
        for index in reversed(range(len(self._layers))):
            weight, bias, activation = self._layers[index]
            grad = ACTIVATIONS[activation].backward(grad, self._trace[index + 1])
            product(self._trace[index].mT, grad, out=weight.grad)
            torch.sum(grad, 1, keepdim=True, out=bias.grad)
            if index:
                grad = product(grad, weight.value.mT)

    def snapshot(self, member: int = 0) -> list[Layer]:
        """One member's layers, copied to NumPy."""
        return [
            Layer(w.value[member].cpu().numpy().copy(), b.value[member, 0].cpu().numpy().copy(), a)
            for w, b, a in zip(self.weights, self.biases, self.activations, strict=True)
        ]

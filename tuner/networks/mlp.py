"""A multilayer perceptron with a hand-written backward pass."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from tuner.networks.activations import ACTIVATIONS
from tuner.networks.optimizer import Parameter
from tuner.networks.products import affine, bfloat16_pays, product


class Dense:
    """activation(x @ weight + bias), with the sum standardised first under `layer_norm`.

    It keeps what the gradients of its latest call need.
    """

    def __init__(self, weight: Tensor, activation: str, *, layer_norm: bool) -> None:
        self.weight, self.bias = Parameter(weight), Parameter(torch.zeros_like(weight[:, :1]))
        self.activation, self.layer_norm = activation, layer_norm
        self.forward_dtype = self.backward_dtype = torch.float32

    def use_bfloat16(self, *, forward: bool) -> None:
        """For the backward pass, and for the forward one if asked. Parameters stay float32."""
        self.forward_dtype = torch.bfloat16 if forward else torch.float32
        self.backward_dtype = torch.bfloat16
        self.weight.keep_rounded()
        self.bias.keep_rounded()

    def __call__(self, x: Tensor) -> Tensor:
        dtype = self.forward_dtype
        terms = x.to(dtype), self.weight.seen_as(dtype), self.bias.seen_as(dtype)
        if dtype is self.backward_dtype:
            x = terms[0]
        if self.layer_norm:
            sums = affine(*terms, "linear")
            y, mean, scale = torch.native_layer_norm(sums, sums.shape[2:], None, None, 1e-5)
            y = ACTIVATIONS[self.activation].forward(y)
            self.trace = [x, y, sums, mean, scale]
        else:
            y = affine(*terms, self.activation)
            self.trace = [x, y]
        return y

    def sum_gradient(self, grad: Tensor) -> Tensor:
        """The gradient at x @ weight + bias, from the gradient at the output's first rows."""
        if (rows := grad.shape[1]) < self.trace[0].shape[1]:
            # Given other strides, products copy their operands and layer norm misreads its own.
            self.trace = [t[:, :rows].contiguous().view(*grad.shape[:2], -1) for t in self.trace]
        y = self.trace[1]
        grad = ACTIVATIONS[self.activation].backward(grad.to(y.dtype), y)
        if self.layer_norm:
            sums, mean, scale = self.trace[2:]
            grad, _, _ = torch.ops.aten.native_layer_norm_backward.default(
                grad, sums, y.shape[2:], mean, scale, None, None, [True, False, False]
            )
        return grad.to(self.backward_dtype)

    def learn(self, sum_gradient: Tensor) -> None:
        """Write the parameters' gradients."""
        product(self.trace[0].to(self.backward_dtype).mT, sum_gradient, out=self.weight.grad)
        self.bias.grad.copy_(sum_gradient.sum(1, keepdim=True))

    def input_gradient(self, sum_gradient: Tensor, first_input: int = 0) -> Tensor:
        weight = self.weight.seen_as(self.backward_dtype)
        return product(sum_gradient, weight[:, first_input:].mT)


def relus(sizes: Sequence[int]) -> list[str]:
    """The activations of a network of these sizes that has ReLU between its layers."""
    return ["relu"] * (len(sizes) - 2) + ["linear"]


class MLP:
    """M networks of one shape, evaluated together: (M, B, sizes[0]) to (M, B, sizes[-1]).

    Inputs of (1, B, sizes[0]) serve all members. Weights start orthogonal, with gain √2 in the
    hidden layers, and biases at zero. `layer_norm` is for the hidden layers.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activations: Sequence[str],
        output_gain: float,
        generator: torch.Generator,
        members: int = 1,
        *,
        layer_norm: bool = False,
    ) -> None:
        self.members = members
        self.layers: list[Dense] = []
        for shape, activation in zip(pairwise(sizes), activations, strict=True):
            hidden = len(self.layers) < len(activations) - 1
            weight = torch.empty(members, *shape)
            for member in weight:
                torch.nn.init.orthogonal_(
                    member, math.sqrt(2) if hidden else output_gain, generator
                )
            self.layers.append(Dense(weight, activation, layer_norm=layer_norm and hidden))
        self.parameters = [d.weight for d in self.layers] + [d.bias for d in self.layers]

    def mix_precision(
        self, rows: int, device: torch.device, *, exact_outputs: bool = False
    ) -> None:
        """Have the hidden layers use bfloat16 wherever it is faster for batches of `rows`.

        With `exact_outputs`, only for gradients. Call it before an optimiser takes the parameters.
        """
        hidden = self.layers[:-1]
        if bfloat16_pays([layer.weight.value for layer in hidden], rows, device):
            for layer in hidden:
                layer.use_bfloat16(forward=not exact_outputs)

    def __call__(self, x: Tensor) -> Tensor:
        x = x.expand(self.members, -1, -1)
        for layer in self.layers:
            x = layer(x)
        return x

    def backward(self, grad: Tensor) -> None:
        """Write every parameter's gradient, given the gradient at the latest call's output."""
        for layer in reversed(self.layers):
            grad = layer.sum_gradient(grad)
            layer.learn(grad)
            if layer is not self.layers[0]:
                grad = layer.input_gradient(grad)

    def input_gradient(self, grad: Tensor, first_input: int = 0) -> Tensor:
        """The gradient at the latest call's inputs, from `first_input` on. Nothing is written."""
        for layer in reversed(self.layers):
            skipped = first_input if layer is self.layers[0] else 0
            grad = layer.input_gradient(layer.sum_gradient(grad), skipped)
        return grad.float()

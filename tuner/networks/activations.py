"""Activation functions and their derivatives."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

aten = torch.ops.aten


class Activation(NamedTuple):
    """Both functions may overwrite their first argument."""

    forward: Callable[[Tensor], Tensor]
    backward: Callable[[Tensor, Tensor], Tensor]
    """The gradient at the input, from the gradient at the output and the output."""


def _bits(x: Tensor) -> Tensor:
    """bfloat16 seen as integers of the same sign, which torch compares five times as fast."""
    return x.view(torch.int16) if x.dtype is torch.bfloat16 else x


def _relu(x: Tensor) -> Tensor:
    _bits(x).relu_()
    return x


def _relu_backward(grad: Tensor, y: Tensor) -> Tensor:
    aten.threshold_backward.grad_input(_bits(grad), _bits(y), 0, grad_input=_bits(grad))
    return grad


ACTIVATIONS = {
    "linear": Activation(lambda x: x, lambda grad, y: grad),
    "tanh": Activation(
        torch.tanh_, lambda grad, y: aten.tanh_backward.grad_input(grad, y, grad_input=grad)
    ),
    "sigmoid": Activation(torch.sigmoid_, aten.sigmoid_backward.default),
    "relu": Activation(_relu, _relu_backward),
    "elu": Activation(
        torch.nn.functional.elu_, lambda grad, y: aten.elu_backward.default(grad, 1, 1, 1, True, y)
    ),
}

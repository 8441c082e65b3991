"""The hand-written backward pass against autograd, in float32 and in bfloat16."""

import pytest
import torch
from helpers import PLAIN, leaves_of, plain_forward

from tuner.networks.mlp import MLP


def compare(activation, members, width, layer_norm=False, prepare=lambda mlp: None):
    """Pairs of our result and autograd's: the outputs, then each gradient."""
    generator = torch.Generator().manual_seed(0)
    sizes, activations = [5, width, width, 2], [activation, activation, "linear"]
    mlp = MLP(sizes, activations, 1.0, generator, members, layer_norm=layer_norm)
    prepare(mlp)
    leaves = leaves_of(mlp.parameters)
    x = torch.randn(members, 128, 5, generator=generator).requires_grad_()
    grad = torch.rand(members, 100, 2, generator=generator)  # the other rows have none
    expected = plain_forward(mlp, leaves, x)
    expected[:, :100].backward(grad)

    outputs = mlp(x.detach())
    mlp.backward(grad.clone())
    pairs = [(outputs, expected.detach()), (mlp.input_gradient(grad, 3), x.grad[:, :100, 3:])]
    return pairs + [(ours.grad, theirs.grad) for ours, theirs in leaves.items()]


@pytest.mark.parametrize("activation", PLAIN)
@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize(("members", "width"), [(2, 5), (1, 256), (2, 256)])
def test_a_network_matches_autograd(activation, members, width, layer_norm):
    for ours, theirs in compare(activation, members, width, layer_norm):
        torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("activation", PLAIN)
@pytest.mark.parametrize(("members", "layer_norm"), [(1, False), (2, False), (2, True)])
@pytest.mark.parametrize("forward", [False, True])
def test_bfloat16_stays_close(activation, members, layer_norm, forward):
    def prepare(mlp):
        for layer in mlp.layers[:-1]:
            layer.use_bfloat16(forward=forward)

    pairs = compare(activation, members, 256, layer_norm, prepare)
    errors = [((ours - theirs).norm() / theirs.norm()).item() for ours, theirs in pairs]
    assert {ours.dtype for ours, _ in pairs} == {torch.float32}
    assert errors[0] < (0.05 if forward else 1e-5)
    assert 1e-4 < max(errors) < 0.1  # rounding moves a few units across ReLU's corner

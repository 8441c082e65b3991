"""Acting in NumPy on what torch has learned so far."""

from collections.abc import Callable
from functools import cache

from tuner.networks.mlp import MLP
from tuner.networks.normalizer import Normalizer
from tuner.networks.policy import ContinuousActions, DiscreteActions, Layer, Policy, Standardizer


def mirror(
    actor: MLP, normalizer: Normalizer | None, to_actions: ContinuousActions | DiscreteActions
) -> Callable[[], Policy]:
    """A function that gives the actor as it is now. Call this once an optimiser has the actor.

    On the CPU the policy shares the actor's memory: it costs nothing, but keep only a copy.
    """

    def policy() -> Policy:
        layers = [
            Layer(
                layer.weight.value.numpy(force=True)[0],
                layer.bias.value.numpy(force=True)[0, 0],
                layer.activation,
            )
            for layer in actor.layers
        ]
        if normalizer is None:
            return Policy(None, layers, to_actions)
        mean, scale = normalizer.mean.numpy(force=True), normalizer.scale.numpy(force=True)
        return Policy(Standardizer(mean, scale), layers, to_actions)

    return cache(policy) if actor.parameters[0].value.is_cpu else policy

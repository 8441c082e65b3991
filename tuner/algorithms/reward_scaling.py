"""Reward normalisation, which keeps value targets near unit size whatever the task pays."""

import torch
from torch import Tensor

from tuner.algorithms.rollout import Rollout, discounted_sums
from tuner.networks.normalizer import Normalizer
from tuner.networks.policy import CLIP


class RewardScaler:
    """Divides rewards by the running deviation of the discounted reward earned so far."""

    def __init__(self, environment_count: int, gamma: float, device: torch.device) -> None:
        self._gamma = gamma
        self._returns = Normalizer(1, device)
        self._carried = torch.zeros(environment_count, 1, device=device)

    def __call__(self, rollout: Rollout[Tensor]) -> Tensor:
        """The scaled rewards, (T, N, 1). Call it once per rollout, in order."""
        discounts = self._gamma * ~rollout.ended
        terms = rollout.rewards.clone()
        terms[0] += self._carried
        # These sums run forwards in time: each adds the one before, unless an episode ended there.
        returns = discounted_sums(terms.flip(0), discounts.roll(1, 0).flip(0)).flip(0)
        self._carried = returns[-1] * discounts[-1]
        self._returns.update(returns)
        return (rollout.rewards * self._returns.scale).clamp_(-CLIP, CLIP)

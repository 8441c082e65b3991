"""The learners, one file each, behind the interface that the training loop drives."""

from collections.abc import Callable
from typing import Any, Protocol

import torch

from tuner.algorithms.ppo import PPO
from tuner.algorithms.rollout import Collector
from tuner.algorithms.sac import SAC
from tuner.envs import VectorEnv
from tuner.networks.policy import Policy


class Learner(Protocol):
    steps: int
    """Environment steps taken so far."""
    collector: Collector

    def advance(self) -> None:
        """Collect some experience and learn from it. May raise `Diverged`."""

    def policy(self) -> Policy:
        """The policy as it is now. Further learning does not change it."""


LEARNERS: dict[str, Callable[[Any, VectorEnv, int, torch.device], Learner]] = {
    "ppo": PPO,
    "sac": SAC,
}
"""Each takes its hyperparameters, the environment, a seed and a device."""

"""The learners, one file each, behind the interface that the training loop drives."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from tuner.algorithms.erl import ERL
from tuner.algorithms.gail import gail
from tuner.algorithms.ppo import PPO
from tuner.algorithms.rollout import Collector
from tuner.algorithms.sac import SAC
from tuner.algorithms.trex import trex
from tuner.networks.policy import Policy


class Learner(Protocol):
    collector: Collector

    @property
    def steps(self) -> int:
        """Environment steps taken so far."""

    def advance(self) -> None:
        """Collect some experience and learn from it. May raise `Diverged`."""

    def policy(self) -> Policy:
        """The policy as it is now. Further learning does not change it."""


LEARNERS: dict[str, Callable[..., Learner]] = {
    "ppo": PPO,
    "sac": SAC,
    "gail": gail,
    "trex": partial(trex, SAC),
    "trex_ppo": partial(trex, PPO),
    "erl": ERL,
}
"""Each takes its hyperparameters, the environment, a seed, a device, and any demonstrations."""

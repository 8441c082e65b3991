"""Episodes to imitate or to rank, as a learner gets them: without their rewards."""

from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray


class Demonstrations(NamedTuple):
    """E episodes with S steps in all, one episode after the other."""

    observations: NDArray[np.float32]
    """(S, observation_size), flattened."""
    actions: NDArray[np.float32]
    """(S, action_size), as the environment took them. Discrete ones are one-hot."""
    lengths: NDArray[np.int64]
    """(E,)"""
    terminated: NDArray[np.bool_]
    """(E,). The episode really ended, and was not cut short."""
    ranks: NDArray[np.int64]
    """(E,). A higher one is better."""

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(self._asdict())

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**safetensors.numpy.load(content))

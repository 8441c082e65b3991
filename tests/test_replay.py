"""The replay buffer, against transitions worked out by hand."""

import numpy as np
import pytest
import torch
from helpers import hyperparams

from tuner.algorithms.replay import ReplayBuffer
from tuner.algorithms.rollout import Rollout

# One environment, observing the step's number: a real ending at step 2 and a time limit at step 4.
STEPS = np.arange(8, dtype=np.float32).reshape(8, 1, 1)
EPISODES = Rollout(
    STEPS, None, -STEPS, 8 * (STEPS + 1), STEPS + 0.5, STEPS == 2, (STEPS == 2) | (STEPS == 4)
)


def stored(capacity, return_steps, piece, copies=1):
    """Rows of observation, action, reward, discount and next observation."""
    buffer = ReplayBuffer(capacity, 1, 1, 0.5, return_steps, torch.device("cpu"))
    for start in range(0, 8, piece):
        parts = (x if x is None else x[start : start + piece].repeat(copies, 1) for x in EPISODES)
        buffer.add(Rollout(*parts))
    return sorted(torch.cat(buffer[torch.arange(len(buffer))], 2)[0].tolist())


THREE_STEPS = [
    [0, 0, 22, 0, 2.5],
    [1, -1, 28, 0, 2.5],
    [2, -2, 24, 0, 2.5],
    [3, -3, 52, 0.25, 4.5],
    [4, -4, 40, 0.5, 4.5],
    [5, -5, 92, 0.125, 7.5],
    [6, -6, 88, 0.25, 7.5],
    [7, -7, 64, 0.5, 7.5],
]


@pytest.mark.parametrize("piece", [1, 2, 3, 8])
@pytest.mark.parametrize("capacity", [1, 5, 8, 100])
def test_the_latest_three_step_returns_however_they_arrive(piece, capacity):
    assert stored(capacity, 3, piece) == THREE_STEPS[-capacity:]


def test_environments_stay_apart():
    assert stored(12, 3, 1, copies=2) == sorted(THREE_STEPS[-6:] * 2)


def test_one_step():
    assert stored(100, 1, 3)[1:3] == [[1, -1, 16, 0.5, 1.5], [2, -2, 24, 0, 2.5]]


def test_it_is_never_larger_than_the_run_can_fill():
    sizes = {"environment_count": 16, "buffer_size": 10**12}
    assert hyperparams("sac", total_steps=1000, **sizes).kept_transitions == 1008
    assert hyperparams("sac", total_steps=1000, buffer_size=300).kept_transitions == 300


def test_tickets_reach_only_what_has_been_added():
    buffer = ReplayBuffer(100, 1, 1, 0.5, 1, torch.device("cpu"))
    buffer.add(EPISODES)
    assert buffer[torch.tensor([7, 8, 2**61 + 3])].observations.flatten().tolist() == [7, 0, 3]

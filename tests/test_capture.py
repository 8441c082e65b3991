"""Replayed updates against the same updates, simply called."""

import random
from typing import NamedTuple

import pytest
import torch
from helpers import DEVICES, hyperparams

from tuner.algorithms import LEARNERS
from tuner.capture import Captured
from tuner.capture.branches import in_lanes
from tuner.capture.kernels import kernels_for
from tuner.capture.recording import Recorder
from tuner.envs import Recipe, make_env

WIDE = {"actor_hidden_dims": [256, 256], "critic_hidden_dims": [256, 256]}
PPO = {"num_steps_per_env": 64, "batch_count": 2, "epoch_count": 2, "entropy_coeff": 0.05}
SAC = {"num_steps_per_env": 16, "batch_count": 4, "learning_starts": 0, "mixed_precision": False}
CASES = [
    ("ppo", "Pendulum-v1", PPO),
    (
        "ppo",
        "Pendulum-v1",
        PPO | {"schedule": "adaptive", "value_clipping": True, "clip_ratio": 0.02},
    ),
    ("ppo", "CartPole-v1", PPO | {"schedule": "adaptive", "actor_activations": "elu"}),
    ("ppo", "Reacher-v5", PPO | WIDE | {"mixed_precision": False}),
    ("ppo", "Reacher-v5", PPO | WIDE),
    (
        "ppo",
        "Pendulum-v1",
        PPO
        | {
            "batch_count": 256,
            "epoch_count": 1,
            "learning_rate": 1e-5,
            "actor_hidden_dims": [],
            "critic_hidden_dims": [1],
        },
    ),
    ("sac", "Reacher-v5", SAC),
    ("sac", "Reacher-v5", SAC | {"mixed_precision": True, "critic_layer_norm": True}),
    ("sac", "Reacher-v5", SAC | {"mixed_precision": True, "critic_layer_norm": False}),
    ("sac", "Pendulum-v1", SAC | {"critic_activations": "tanh", "actor_delay": 1, "batch_size": 1}),
    ("sac", "Pendulum-v1", SAC | {"critic_activations": "sigmoid", "critic_layer_norm": True}),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("algo", "env_id", "changes"), CASES)
def test_a_replay_learns_what_the_plain_update_learns(algo, env_id, changes, device):
    config = hyperparams(algo, environment_count=4, total_steps=1024, **changes)

    def movement(captured):
        learner = LEARNERS[algo](config, make_env(Recipe(env_id), 4), 0, torch.device(device))
        learner.captured = captured
        critic = learner.critic if algo == "ppo" else learner.targets
        values = [p.value for p in learner.actor.parameters + critic.parameters]
        start = torch.cat([value.flatten() for value in values])
        for _ in range(3):
            learner.advance()
        rounds = any(p.rounded is not None for p in critic.parameters)
        return torch.cat([value.flatten() for value in values]) - start, rounds

    (ours, rounds), (plain, _) = map(movement, [Captured(), lambda update, *args: update(*args)])
    assert (ours - plain).norm() < (0.1 if rounds else 0.002) * plain.norm()


@pytest.mark.parametrize(("algo", "env_id", "changes"), [CASES[1], CASES[2], CASES[6]])
def test_lanes_give_the_same_result_at_any_pace(algo, env_id, changes):
    config = hyperparams(algo, environment_count=4, total_steps=1024, **changes)

    def learned(lanes, pace):
        def in_turns(update, *args):
            with Recorder() as recorder:
                update(*args)
            turns, done = in_lanes(recorder.calls, lanes), set()
            queues = [[i for i, t in enumerate(turns) if t.lane == lane] for lane in range(lanes)]
            assert all(queues)
            while ready := [q for q in queues if q and done >= set(turns[q[0]].after)]:
                done.add(index := pace(ready).pop(0))
                for kernel in kernels_for(recorder.calls[index]):
                    kernel()
            assert len(done) == len(turns)

        learner = LEARNERS[algo](config, make_env(Recipe(env_id), 4), 0, torch.device("cpu"))
        learner.captured = in_turns
        learner.advance()
        learner.advance()
        return torch.cat([p.value.flatten() for p in learner.actor.parameters])

    in_order = learned(1, min)
    assert torch.equal(learned(4, max), in_order)
    assert torch.equal(learned(4, random.Random(0).choice), in_order)


class Pair(NamedTuple):
    a: torch.Tensor
    b: torch.Tensor


def test_a_function_runs_once_for_each_shape_and_choice():
    total, runs, captured = torch.zeros(()), [], Captured()

    def add(pair, sign):
        runs.append(sign)
        total.add_((pair.a * pair.b).sum(), alpha=sign)

    for size, value, sign in [(2, 1, 1), (2, 10, 1), (3, 100, 1), (2, 1000, -1), (2, 5, -1)]:
        captured(add, Pair(torch.ones(size), torch.full([size], float(value))), sign)
    assert (total.item(), runs) == (2 + 20 + 300 - 2000 - 10, [1, 1, -1])


def test_looking_at_a_value_is_refused():
    with pytest.raises(RuntimeError, match="cannot use item"):
        Captured()(lambda pair: pair.a.item(), Pair(torch.ones(()), torch.ones(())))

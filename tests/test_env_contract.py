"""What every vector environment promises, whatever is behind it."""

import numpy as np
import pytest
import torch
from helpers import GPU, needs_warp

from tuner.envs import Recipe, Step, StockEnv, make_env
from tuner.envs.vector import Cutting

COUNT = 3


class InNumPy:
    """An environment of tensors, seen through arrays. On a CPU they share their memory."""

    def __init__(self, env):
        self.env = env

    def __getattr__(self, name):
        return getattr(self.env, name)

    def reset(self, seed):
        first = self.env.reset(seed)
        self.device = first.device
        return first.numpy(force=True)

    def step(self, actions):
        step = self.env.step(torch.tensor(actions, dtype=torch.float32, device=self.device))
        return Step(*(part.numpy(force=True) for part in step))

    def restart(self, *arrays):
        tensors = (torch.tensor(array, device=self.device) for array in arrays)
        return self.env.restart(*tensors).numpy(force=True)


def warp_on(device):
    return lambda recipe, count: InNumPy(make_env(recipe, count, physics="warp", device=device))


@pytest.fixture(
    params=[
        pytest.param((make_env, "Hopper-v4"), id="batch"),
        pytest.param((make_env, "Humanoid-v5"), id="loop"),
        pytest.param((StockEnv, "Hopper-v4"), id="gymnasium"),
        pytest.param((warp_on("cpu"), "Hopper-v4"), id="warp", marks=needs_warp),
        pytest.param((warp_on("cuda"), "Hopper-v4"), id="warp-cuda", marks=[needs_warp, *GPU]),
    ]
)
def make(request):
    build, env_id = request.param
    return lambda **kwargs: build(Recipe(env_id, kwargs), COUNT)


def play(env, steps, seed=0):
    random = np.random.default_rng(0)
    first = env.reset(seed)
    shape = (COUNT, *env.action_space.shape)
    return first, [env.step(random.uniform(-0.4, 0.4, shape)) for _ in range(steps)]


def test_shapes(make):
    env = make()
    first, [step] = play(env, 1)
    assert env.count == COUNT
    for observation in (first, step.observation, step.final_observation):
        assert observation.shape == (COUNT, env.observation_size)
    assert step.reward.shape == step.terminated.shape == step.truncated.shape == (COUNT,)
    assert step.terminated.dtype == step.truncated.dtype == bool


def test_the_seed_decides_everything(make):
    env = make(max_episode_steps=4)
    (first, steps), (_, again), (other, _) = (
        play(env, n, seed) for n, seed in [(6, 1), (6, 1), (0, 2)]
    )
    assert np.array_equal([s.observation for s in steps], [s.observation for s in again])
    assert len({tuple(row) for row in (*first, *other)}) == 2 * COUNT


def test_a_time_limit_truncates_and_resets_in_the_same_step(make):
    _, steps = play(make(max_episode_steps=4), 9)
    _, unlimited = play(make(), 4)
    assert [bool(step.truncated.all()) for step in steps] == [0, 0, 0, 1, 0, 0, 0, 1, 0]
    assert not any(step.terminated.any() for step in steps)
    assert np.array_equal(steps[3].final_observation, unlimited[3].observation)
    assert np.array_equal(steps[3].reward, unlimited[3].reward)
    assert not np.allclose(steps[3].observation, steps[3].final_observation)


def test_a_fall_resets_that_environment_alone(make):
    first, steps = play(make(reset_noise_scale=0), 70)
    assert any(0 < step.terminated.sum() < COUNT for step in steps)
    for step in steps:
        fell = step.terminated
        assert np.allclose(step.observation[fell], first[fell])
        assert np.array_equal(step.observation[~fell], step.final_observation[~fell])
        assert (np.abs(step.final_observation - first).max(1) > 1e-3).all()


def test_a_restart_begins_the_chosen_episodes_anew(make):
    env, which = make(reset_noise_scale=0, max_episode_steps=4), np.array([False, True, False])
    first, [*_, step] = play(env, 3)
    observation = env.restart(which, step.observation)
    assert np.allclose(observation[which], first[which])
    assert np.allclose(observation[~which], step.observation[~which])
    assert np.array_equal(env.step(np.zeros((COUNT, *env.action_space.shape))).truncated, ~which)


def test_a_cut_is_as_a_time_limit(make):
    first, steps = play(Cutting(make(reset_noise_scale=0), 3, 10**6, seed=0), 12)
    assert any(0 < step.truncated.sum() < COUNT for step in steps)
    for step in steps:
        assert not step.terminated.any()
        assert np.allclose(step.observation[step.truncated], first[step.truncated])
        assert np.allclose(
            step.observation[~step.truncated], step.final_observation[~step.truncated]
        )
        assert (np.abs(step.final_observation - first).max(1) > 1e-3).all()


def test_cuts_grow_ten_times_rarer_over_a_run():
    env = Cutting(make_env(Recipe("Pendulum-v1", {"max_episode_steps": 999}), 200), 4, 40_000, 0)
    env.reset(0)
    cuts = [env.step(np.zeros((200, 1))).truncated.mean() for _ in range(200)]
    assert np.mean(cuts[:3]) == pytest.approx(1 / 4, rel=0.2)
    assert np.mean(cuts[-20:]) == pytest.approx(1 / 40, rel=0.2)


def test_later_steps_leave_earlier_arrays_alone(make):
    env = make(max_episode_steps=2)
    _, [step] = play(env, 1)
    kept = [array.copy() for array in step]
    env.step(np.ones((COUNT, *env.action_space.shape)))
    assert all(map(np.array_equal, step, kept))

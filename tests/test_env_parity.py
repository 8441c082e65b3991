"""The directly stepped tasks are the same environments as Gymnasium's."""

from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
import pytest
import torch
from helpers import TASKS
from scipy.stats import ks_2samp

from tuner.envs import Recipe, StockEnv, lean_mujoco, make_env
from tuner.envs.direct import DirectEnv
from tuner.envs.tasks import task_for

IDS = [f"{task}-v{version}" for task in TASKS for version in (4, 5)]
ENDLESS = {"terminate_when_unhealthy": False}
WITH_POSITION = {"exclude_current_positions_from_observation": False}
CASES = [(env_id, {}) for env_id in IDS] + [
    *((env_id, ENDLESS | WITH_POSITION) for env_id in IDS if env_id[:2] not in ("Ha", "Sw")),
    ("HalfCheetah-v4", WITH_POSITION | {"forward_reward_weight": 2, "ctrl_cost_weight": 0.7}),
    ("Swimmer-v5", WITH_POSITION | {"frame_skip": 2, "max_episode_steps": 50}),
    ("Hopper-v5", {"healthy_state_range": [-3, 3], "healthy_reward": 3, "reset_noise_scale": 0.05}),
    ("Walker2d-v4", {"healthy_z_range": [1.1, 2], "healthy_angle_range": [-0.3, 0.3]}),
    ("Ant-v4", {"use_contact_forces": True, "contact_force_range": [-5, 5]}),
    ("Ant-v5", {"include_cfrc_ext_in_observation": False, "main_body": "aux_1"}),
    ("Humanoid-v5", {"include_cvel_in_observation": False, "contact_cost_range": [0, 0.01]}),
]


@pytest.fixture(autouse=True)
def as_in_training():
    with lean_mujoco():
        yield


def restart_like(stock, ours, index):
    """Reset `stock` into the state that our environment `index` has just been reset into."""
    state, env = ours._physics.state, stock.unwrapped
    stock.reset()
    mujoco.mj_resetData(env.model, env.data)
    env.set_state(state["qpos"][index], state["qvel"][index])
    return env._get_obs()


@pytest.mark.parametrize(("env_id", "kwargs"), CASES, ids=str)
def test_whole_episodes_agree(env_id, kwargs):
    ours = make_env(Recipe(env_id, kwargs), 2)
    stocks = [gym.make(env_id, **kwargs) for _ in range(2)]
    assert isinstance(ours, DirectEnv)
    random, episodes = np.random.default_rng(0), 0
    for index, observation in enumerate(ours.reset(0)):
        assert observation == pytest.approx(restart_like(stocks[index], ours, index), abs=1e-12)

    for _ in range(1010):
        actions = random.uniform(-1.1, 1.1, (2, *ours.action_space.shape))
        step = ours.step(actions)
        for index, stock in enumerate(stocks):
            observation, reward, terminated, truncated, _ = stock.step(actions[index])
            assert np.allclose(step.final_observation[index], observation, rtol=0, atol=1e-9)
            assert abs(step.reward[index] - reward) < 1e-9
            assert (step.terminated[index], step.truncated[index]) == (terminated, truncated)
            if terminated or truncated:
                observation, episodes = restart_like(stock, ours, index), episodes + 1
            assert np.allclose(step.observation[index], observation, rtol=0, atol=1e-9)
    assert episodes >= 2


@pytest.mark.parametrize("env_id", IDS)
def test_resets_have_gymnasiums_distribution(env_id):
    ours, stock = make_env(Recipe(env_id, WITH_POSITION), 20), gym.make(env_id, **WITH_POSITION)
    size = stock.unwrapped.model.nq + stock.unwrapped.model.nv
    mine = np.concatenate([ours.reset(seed) for seed in range(50)])[:, :size]
    theirs = np.array([stock.reset(seed=seed)[0] for seed in range(1000, 2000)])[:, :size]
    assert ks_2samp(mine, theirs).pvalue.min() > 1e-5
    assert mine.std(0) == pytest.approx(theirs.std(0), rel=0.15)


@pytest.mark.parametrize("env_id", IDS)
def test_tasks_run_on_torch_tensors(env_id):
    env, stock = make_env(Recipe(env_id), 3), gym.make(env_id)
    env.reset(0)
    actions = np.random.default_rng(0).uniform(-1, 1, (3, *env.action_space.shape))
    for _ in range(10):
        env.step(actions)

    def results(xp):
        task = task_for(stock, xp)
        state = {name: xp.asarray(rows.copy()) for name, rows in env._physics.state.items()}
        outcome = task.outcome(state, xp.asarray(actions), task.position(state))
        return task.observation(state), *outcome

    for tensor, array in zip(results(torch), results(np), strict=True):
        assert isinstance(tensor, torch.Tensor)
        np.testing.assert_allclose(tensor.numpy(), array, atol=1e-6)


def test_threads_change_nothing():
    envs = [make_env(Recipe("Hopper-v4"), 8, threads=threads) for threads in (1, 2)]
    actions = np.random.default_rng(0).uniform(-1, 1, (100, 8, 3))
    for env in envs:
        env.reset(0)
    one, two = ([env.step(action).observation for action in actions] for env in envs)
    assert np.array_equal(one, two)


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [("InvertedPendulum-v5", {}), ("Ant-v5", {"xml_file": "ant.xml"}), ("Hopper-v5", {"width": 9})],
)
def test_anything_else_runs_on_gymnasium(env_id, kwargs):
    assert isinstance(make_env(Recipe(env_id, kwargs), 1), StockEnv)


@pytest.mark.parametrize(("task", "size"), [*zip(TASKS, [12, 18, 18, 29, 10, 378], strict=True)])
def test_seals_ids_see_their_position_and_never_end_early(task, size):
    env = make_env(Recipe(f"seals/{task}-v1"), 1)
    assert isinstance(env, DirectEnv) and env.reset(0).shape == (1, size)
    steps = [env.step(np.ones((1, *env.action_space.shape))) for _ in range(1000)]
    assert not any(step.terminated for step in steps) and steps[-1].truncated


def test_mujoco_neither_times_itself_nor_writes_a_log():
    env = gym.make("HalfCheetah-v4").unwrapped
    mujoco.mj_step(env.model, env.data)
    assert env.data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration == 0
    assert not list(Path().iterdir())

"""The directly stepped BipedalWalker is the same environment as Gymnasium's."""

import numpy as np
import pytest
from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics

from tuner.envs import Recipe, StockEnv, make_env
from tuner.envs.walker import WalkerEnv

WALKER = "BipedalWalker-v3"


def side_by_side(recipe, count, steps, act):
    """Holds ours to Gymnasium's at every step, and yields Gymnasium's."""
    ours, theirs = make_env(recipe, count), StockEnv(recipe, count)
    assert isinstance(ours, WalkerEnv)
    observation = theirs.reset(0)
    assert np.array_equal(ours.reset(0), observation)
    for _ in range(steps):
        actions = act(observation).astype(np.float32)
        expected = theirs.step(actions)
        for part, wanted in zip(ours.step(actions), expected, strict=True):
            assert np.allclose(part, wanted, rtol=0, atol=1e-4)  # Box2D's rays are in float32
        observation = expected.observation
        yield expected


def test_falls_and_time_limits_agree():
    random, recipe = np.random.default_rng(0), Recipe(WALKER, {"max_episode_steps": 150})
    steps = list(side_by_side(recipe, 4, 500, lambda _: random.uniform(-1.2, 1.2, (4, 4))))
    assert sum((step.reward == -100).sum() for step in steps) > 3
    assert sum(step.truncated.sum() for step in steps) > 3


def test_a_walk_to_the_finish_agrees():
    walkers = [BipedalWalkerHeuristics() for _ in range(3)]

    def act(observations):
        return np.array(
            [w.step_heuristic(o).copy() for w, o in zip(walkers, observations, strict=True)]
        )

    steps = list(side_by_side(Recipe(WALKER, {"max_episode_steps": 3000}), 3, 2000, act))
    assert any((step.terminated & (step.reward > -100)).any() for step in steps)


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("BipedalWalkerHardcore-v3"),
        Recipe(WALKER, {"hardcore": True}),
        Recipe(WALKER, {"render_mode": "rgb_array"}),
        Recipe(WALKER, wrappers=["ClipReward(-1,1)"]),
    ],
)
def test_any_other_walker_is_left_to_gymnasium(recipe):
    assert type(make_env(recipe, 1)) is StockEnv

import gymnasium as gym
import pytest
from helpers import TASKS, hyperparams
from hypothesis import given, settings
from hypothesis import strategies as st

from search_spaces import ppo, sac, space_for
from search_spaces.dimensions import Log, NearOne, Ordered, Uniform
from tuner.errors import InputError

SPACES = pytest.mark.parametrize(
    ("algo", "env"),
    [("ppo", env) for env in [*ppo.BY_ENVIRONMENT, "Anything"]]
    + [("sac", env) for env in [*sac.BY_ENVIRONMENT, "Anything"]]
    + [(a, e) for a in ("gail", "trex", "trex_ppo", "erl") for e in [*TASKS, "Pendulum", "Mine"]],
)
UNLIKE_THE_DEFAULT = {
    "BipedalWalker": {"initial_episode_steps"},
    "HalfCheetah": {"initial_episode_steps"},
    "Swimmer": {"environment_count", "gae_lambda", "gamma", "num_steps_per_env"},
}


def points(space):
    coordinate = st.sampled_from([0.0, 1.0]) | st.floats(0, 1)
    return st.fixed_dictionaries(dict.fromkeys(space.dimensions, coordinate))


@SPACES
@settings(max_examples=25)
@given(data=st.data())
def test_every_point_is_valid_and_affordable(algo, env, data):
    space, baseline = space_for(algo, f"{env}-v4"), hyperparams(algo)
    values = space.values(data.draw(points(space)), baseline)
    trial = baseline.with_values(values)
    assert trial.learning_cost() <= space.max_cost
    if algo == "ppo":
        assert 512 <= trial.rollout_size <= 8192
        assert ("target_kl" in values) == (values["schedule"] == "adaptive")


@SPACES
def test_a_space_holds_the_default_preset_except_where_that_is_known_to_fail(algo, env):
    space, default = space_for(algo, f"{env}-v5"), hyperparams(algo)
    nearest = default.with_values(space.values(space.nearest(default), default)).flat()
    moved = {name for name, value in default.flat().items() if nearest[name] != value}
    assert moved <= UNLIKE_THE_DEFAULT.get(env, set())


def test_spaces_are_for_environments_that_exist():
    names = {spec.name for spec in gym.registry.values()}
    assert ppo.BY_ENVIRONMENT.keys() | sac.BY_ENVIRONMENT.keys() <= names


def test_each_task_has_its_own_space():
    for task in [*TASKS, "BipedalWalker", "BipedalWalkerHardcore", "LunarLander"]:
        assert space_for("ppo", f"{task}-v4") != ppo.BASE
        assert space_for("sac", f"{task}-v4") != sac.BASE
    assert space_for("ppo", "mine:Hopper-v4") == ppo.BASE
    assert space_for("ppo", "seals/Hopper-v1") == space_for("ppo", "Hopper-v4")
    assert space_for("sac", "Mine-v0") == sac.BASE
    assert space_for("ppo", "Swimmer-v4").dimensions["gamma"].value(1) == 0.9999


@pytest.mark.parametrize(
    ("dimension", "middle"),
    [
        (Uniform(0.1, 0.4), 0.25),
        (Log(1e-5, 1e-3), 1e-4),
        (NearOne(0.9, 0.999), 0.99),
        (Ordered([2, 4, 8]), 4),
    ],
)
def test_scales(dimension, middle):
    assert dimension.value(0.5) == middle
    assert dimension.locate(middle) == pytest.approx(0.5)
    assert dimension.locate(1) is None


@pytest.mark.parametrize(
    "pins",
    [
        {"environment_count": 1},
        {"batch_count": 256},
        {"actor_activations": ["relu", "tanh", "linear"]},
        {"critic_hidden_dims": [1024] * 4, "schedule": "linear"},
    ],
    ids=str,
)
@given(data=st.data())
def test_pins_hold_at_every_point(pins, data):
    baseline = hyperparams(**pins)
    space = space_for("ppo", "Ant-v4").pinned(pins, baseline)
    trial = baseline.with_values(space.values(data.draw(points(space)), baseline))
    assert trial.flat().items() >= pins.items()


def test_a_pin_that_part_of_the_space_cannot_take_is_refused():
    with pytest.raises(InputError, match="batch_count is 1024"):
        ppo.BASE.pinned({"batch_count": 1024}, hyperparams(batch_count=1024, environment_count=64))

"""Environments that users bring: modules, wrappers, functions and unusual spaces."""

import json
import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import toys
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Text

import tuner
from tuner.envs import Recipe, StockEnv, make_env

SMALL = {"environment_count": 8, "num_steps_per_env": 32}
TINY_STUDY = {"trials": 2, "steps": 200, "confirm_seeds": 1, "test_seeds": 1, "workers": 1}


@pytest.mark.parametrize(
    ("algo", "steps", "values"), [("ppo", 25_000, SMALL), ("sac", 8000, {"learning_starts": 500})]
)
def test_nested_observations_reach_the_saved_policy(algo, steps, values):
    result = tuner.train("toys:Cupboard-v0", algo=algo, steps=steps, set=values, out="policy")
    assert result["return"] > -0.25
    contents = (np.float32([[0.3, -0.5]]), np.int8([1, 0]), np.array([1, 2]))
    action = tuner.load_policy("policy")({"contents": contents, "shelf": 1})
    assert toys.Cupboard.action_space.contains(action)
    assert action.item() == pytest.approx(-0.5, abs=0.4)
    assert tuner.evaluate("policy")["return"] == result["return"]


def having(**spaces):
    return type("Changed", (toys.Constant,), spaces)


@pytest.mark.parametrize(
    "space",
    [Box(-3e38, 3e38, (2,)), Box(0, 0, (1,)), Box(-2, 5, (2, 2), np.int64), Box(1, 2, ())],
    ids=str,
)
@pytest.mark.parametrize(("algo", "values"), [("ppo", {}), ("sac", {"learning_starts": 0})])
def test_any_finite_bounds(space, algo, values):
    class Strict(having(action_space=space)):
        def step(self, action):
            assert space.contains(np.asarray(action))
            return super().step(action)

    arguments = {"steps": 64, "set": values, "env_args": {"lifetime": 3}}
    assert tuner.train(Strict, algo=algo, **arguments)["return"] == 3


SHARED = toys.Constant(lifetime=1)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (having(observation_space=Box(0, 255, (84, 84), np.uint8)), "an image"),
        (having(observation_space=Dict(camera=Box(0, 1, (3, 64, 64)))), "an image"),
        (having(observation_space=Dict(mission=Text(9))), "a Text space"),
        (having(observation_space=Discrete(10**9)), "1,000,000,000 values"),
        (having(observation_space=Box(0, 1, (2,))), "observation_space has 2"),
        (having(action_space=MultiDiscrete([2, 2])), "MultiDiscrete actions"),
        (having(observation_space=Dict({(1, 2): Discrete(2)})), "must be str or int"),
        (lambda: gym.wrappers.TransformReward(toys.Aim(), lambda r: [r, r]), "not one number"),
        (lambda: sys.exit(2), "SystemExit"),
        (toys.Constant, "went on for 100,000 steps"),
        (lambda: SHARED, "new environment on every call"),
        (SHARED, "function that makes"),
        (lambda: None, "must inherit from"),
        (lambda: 1 / 0, r"ZeroDivisionError.*test_own_environments.py, line"),
        (lambda: gym.wrappers.NormalizeReward(toys.Aim()), "reward_normalization"),
    ],
)
def test_what_cannot_be_trained_on(env, message):
    with pytest.raises(tuner.InputError, match=message):
        tuner.train(env, steps=100)


def test_a_slow_environment_that_never_ends_is_refused_in_time(monkeypatch):
    monkeypatch.setattr("tuner.envs.checks.PROBE_SECONDS", 0)
    with pytest.raises(tuner.InputError, match="time limit"):
        tuner.train(toys.Constant, steps=100)


def test_an_episode_that_only_the_policy_never_ends_is_refused(monkeypatch):
    class Trap(toys.Constant):
        def step(self, action):
            return np.ones(1, np.float32), 0.0, abs(action[0]) > 0.9, False, {}

    monkeypatch.setattr("tuner.training.evaluation.MAX_EPISODE_STEPS", 50)
    with pytest.raises(tuner.InputError, match="went on for 50 steps"):
        tuner.train(Trap, steps=100)


def test_a_declared_limit_may_be_of_any_length(monkeypatch):
    monkeypatch.setattr("tuner.training.evaluation.MAX_EPISODE_STEPS", 50)
    assert tuner.train(toys.Constant, steps=100, env_args={"max_episode_steps": 70})["return"] == 70


def test_a_buffer_that_cannot_fit_is_refused():
    with pytest.raises(tuner.InputError, match=r"20,000.0 GB.*Lower buffer_size"):
        tuner.train(toys.Aim, algo="sac", steps=10**12, set={"buffer_size": 10**12})


def test_without_box2d_the_message_has_the_command(python):
    script = """
import sys, tuner
sys.modules["Box2D"] = None
try:
    tuner.train("LunarLander-v3")
except tuner.InputError as error:
    print(error)
"""
    assert "pip install swig setuptools && pip install" in python("-c", script)


def test_wrappers_apply_in_order_and_are_saved():
    wrappers = ["toys:Tip(amount=9)", "gymnasium.wrappers.ClipReward(0, 3)", "toys:Tip"]
    result = tuner.train("toys:Constant-v0", steps=100, wrappers=wrappers, out="policy")
    assert result["return"] == tuner.evaluate("policy")["return"] == 4 * (3 + 1)
    assert tuner.train("toys:Constant-v0", preset=result["hyperparams"])["return"] == 16


def test_a_changed_task_never_takes_the_direct_path():
    def on_the_moon():
        env = gym.make("Hopper-v5").unwrapped
        env.model.opt.gravity[2] = -1.6
        return env

    spec = gym.envs.registration.EnvSpec("Moon-v0", on_the_moon)
    assert isinstance(make_env(Recipe("Moon-v0", get_spec=lambda: spec), 1), StockEnv)
    assert isinstance(make_env(Recipe("Hopper-v5", wrappers=["toys:Tip"]), 1), StockEnv)


def test_a_module_in_the_current_folder_with_arguments_and_wrappers(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    Path("mine.py").write_text(Path(toys.__file__).read_text())
    command = ["run", "--env", "mine:Constant-v0", "--env-arg", "lifetime=2", "--algo", "sac"]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in TINY_STUDY.items()]
    command += ["--set", "learning_starts=100", "--json"]
    result = json.loads(cli(*command, "--wrapper", "mine:Tip( 4 )").out)
    assert result["winner"]["test_returns"] == [10]
    assert json.loads(cli(*command, "--wrapper", "mine:Tip(4)").out) == result
    assert "--wrapper was mine:Tip(4), now not given" in cli(*command, status=2).err

    from presets import sac_hyperparams

    assert sac_hyperparams["sac-mine:Constant-v0"]["env_kwargs"]["wrappers"] == ["mine:Tip(4)"]


def test_a_script_tunes_on_its_own_class_and_on_its_own_id(python):
    Path("script.py").write_text(f"""
import gymnasium as gym, numpy as np, tuner

class Mine(gym.Env):
    observation_space = action_space = gym.spaces.Box(-1, 1, (1,))
    def __init__(self, pay): self.pay = pay
    def reset(self, seed=None, options=None): return np.zeros(1), {{}}
    def step(self, action): return np.zeros(1), self.pay, True, False, {{}}

gym.register("Mine-v0", "__main__:Mine", kwargs={{"pay": 7}})
secret = "hunter2"
for env in (lambda: gym.make("Mine-v0", pay=len(secret) - 2), "Mine-v0"):
    result = tuner.tune(env, study=type(env).__name__, **{TINY_STUDY})
    print(result["preset"], *result["winner"]["test_returns"])
""")
    assert python("script.py").splitlines() == ["function 5.0", "Mine-v0 7.0"]
    stored = [path for path in Path().rglob("*") if path.is_file() and path.suffix != ".py"]
    assert stored and not any(b"hunter2" in path.read_bytes() for path in stored)


def test_a_functions_study_needs_a_name_and_the_function_again(cli):
    with pytest.raises(tuner.InputError, match="needs a name"):
        tuner.tune(toys.Aim)
    lock = threading.Lock()
    with pytest.raises(tuner.InputError, match="cannot be sent to workers"):
        tuner.tune(lambda: lock and toys.Aim(), study="aim")

    tuner.tune(toys.Aim, study="aim", **TINY_STUDY)
    more = TINY_STUDY | {"trials": 3}
    assert "Give the function again" in cli("run", "--env", "<factory>", status=2).err
    assert "no key to take" in cli("export", "--force", status=2).err
    with pytest.raises(tuner.InputError, match="1 observed values and 1 actions, and this is 3"):
        tuner.tune(toys.Match, study="aim", **more)
    assert tuner.tune(toys.Aim, study="aim", **more)["trials"]["complete"] == 3


def test_a_functions_policy_is_evaluated_on_the_function():
    result = tuner.train(toys.Aim, steps=100, out="policy")
    assert tuner.evaluate("policy", env=toys.Aim)["return"] == result["return"]
    with pytest.raises(tuner.InputError, match="Give the function again"):
        tuner.evaluate("policy")
    with pytest.raises(tuner.InputError, match="is for 1 observed values"):
        tuner.evaluate("policy", env="Pendulum-v1")

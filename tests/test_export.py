"""Exports: read back, and loaded and trained by the libraries that they are for."""

import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import WITH_TOYS, hyperparams
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scripted import clip, scripted_study

from tuner import library
from tuner.errors import InputError
from tuner.formats import WRITERS
from tuner.study.defining import define

SUFFIXES = {"json": "json", "python": "py", "sb3": "py", "zoo": "yml", "rsl-rl": "yml"}
ENV = "Pendulum-v1"


def exported(format_, algo, config):
    document = {"algo": algo, "env": ENV, "hyperparams": config.model_dump(), "provenance": {}}
    text, notes = WRITERS[format_](document)
    (path := Path(f"export.{SUFFIXES[format_]}")).write_text(text)
    return path, "\n".join(notes)


def numbers(low, high):
    return st.floats(low, high).map(lambda x: float(f"{x:.6g}"))


RATES, WIDTHS = numbers(1e-7, 1e-2), st.lists(st.integers(1, 512), min_size=1, max_size=3)
KINDS = st.sampled_from(["tanh", "relu", "elu", "sigmoid", "linear"])
TEXT = st.text("a1: #'\"\n\\{", max_size=6) | st.sampled_from(["yes", "1e5", "null"])
SHARED = {
    "environment_count": st.sampled_from([1, 4, 64]),
    "num_steps_per_env": st.sampled_from([32, 256]),
    "total_steps": st.sampled_from([2**14, 2**20]),
    "actor_hidden_dims": WIDTHS,
    "critic_hidden_dims": WIDTHS,
    "batch_count": st.sampled_from([1, 2, 16]),
    "gamma": numbers(0, 1),
}
OWN = {
    "ppo": {
        "actor_noise_std": numbers(0.01, 5),
        "clip_ratio": numbers(0.01, 1),
        "entropy_coeff": numbers(0, 1),
        "epoch_count": st.integers(1, 30),
        "gae_lambda": numbers(0, 1),
        "gradient_clip": numbers(0.1, 100),
        "learning_rate": RATES,
        "value_coeff": numbers(0, 2),
    },
    "sac": {
        "actor_lr": RATES,
        "alpha": numbers(1e-6, 2),
        "auto_alpha": st.booleans(),
        "batch_size": st.integers(1, 999),
        "buffer_size": st.integers(1, 10**7),
        "learning_starts": st.integers(0, 3000),
        "return_steps": st.integers(1, 9),
        "target_entropy": st.none() | numbers(-9, 1),
        "tau": numbers(1e-5, 1),
    },
}
SB3 = {
    "actor_activations": KINDS,
    "actor_input_normalization": st.booleans(),
    "gym_kwargs": st.dictionaries(TEXT, TEXT | RATES, max_size=2),
    "schedule": st.sampled_from(["fixed", "linear"]),
    "wrappers": st.lists(st.sampled_from(["ClipAction", "a.b:Tip(amount=1e-07)"]), max_size=2),
}
RSL_RL = {
    "schedule": st.sampled_from(["fixed", "adaptive"]),
    "target_kl": numbers(1e-3, 1),
    "value_clipping": st.booleans(),
    **dict.fromkeys(["actor_activations", "critic_activations"], KINDS),
    **dict.fromkeys(["actor_input_normalization", "critic_input_normalization"], st.booleans()),
}
CASES = [(f, a) for f in SUFFIXES for a in OWN if (f, a) != ("rsl-rl", "sac")]


@pytest.mark.parametrize(("format_", "algo"), CASES)
@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_every_expressible_value_comes_back_and_every_other_is_named(format_, algo, data):
    expressible = SHARED | OWN[algo] | (RSL_RL if format_ == "rsl-rl" else SB3)
    if algo == "ppo" and format_ != "rsl-rl":
        expressible["reward_normalization"] = st.booleans()
    config = hyperparams(algo, **data.draw(st.fixed_dictionaries(expressible)))
    path, notes = exported(format_, algo, config)
    ours, back = config.flat(), library.given_preset(algo, path, ENV).hyperparams.flat()
    lost = {name for name in ours if ours[name] != back[name]}
    assert not lost & expressible.keys()
    assert not lost or format_ not in ("json", "python")
    assert all(f"cannot express {name} = " in notes for name in lost - config.idle_names())


def test_the_known_traps_are_named():
    config = hyperparams(schedule="adaptive", learning_rate=0.5, critic_activations="elu")
    path, notes = exported("zoo", "ppo", config)
    assert 'schedule = "adaptive"' in notes and "critic_activations" in notes
    assert "\n  target_kl" not in path.read_text() and notes.splitlines()[0] in path.read_text()
    path, notes = exported("rsl-rl", "ppo", config)
    assert "learning_rate: 0.01\n" in path.read_text() and "reward_normalization" in notes
    with pytest.raises(InputError, match="rsl_rl has no SAC"):
        exported("rsl-rl", "sac", hyperparams("sac"))


SHORT = {"environment_count": 2, "total_steps": 128, "actor_hidden_dims": [9, 7], "gamma": 0.9}
SHORT |= {"gym_kwargs": {"g": 5.0}, "actor_activations": "elu", "schedule": "linear"}
SMALL = {
    "ppo": hyperparams(num_steps_per_env=32, batch_count=4, learning_rate=1e-5, **SHORT),
    "sac": hyperparams("sac", batch_count=1, batch_size=8, actor_lr=1e-5, **SHORT),
}


def check_trained(model, algo):
    actor = model.policy.mlp_extractor.policy_net if algo == "ppo" else model.actor.latent_pi
    assert [getattr(layer, "out_features", type(layer)) for layer in actor] == [
        *(9, torch.nn.ELU, 7, torch.nn.ELU)
    ]
    assert (model.num_timesteps, model.n_envs, model.gamma) == (128, 2, 0.9)
    assert model.batch_size == {"ppo": 16, "sac": 8}[algo] and model._n_updates
    assert model.lr_schedule(0.5) == pytest.approx(5e-6)
    env = model.get_vec_normalize_env()
    assert (env.norm_obs, env.norm_reward, env.gamma) == (True, algo == "ppo", 0.9)
    assert env.get_attr("g") == [5.0, 5.0]


@pytest.mark.parametrize("algo", OWN)
def test_stable_baselines3_trains_as_the_export_says(algo):
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    module = runpy.run_path(exported("sb3", algo, SMALL[algo])[0])
    *setup, last = module["__doc__"].strip().splitlines()[2:]
    module |= {"make_vec_env": make_vec_env, "VecNormalize": VecNormalize, **vars(sb3)}
    exec("\n".join([*setup, f"model = {last}"]), module)
    check_trained(module["model"], algo)


@pytest.mark.skipif(not find_spec("rl_zoo3"), reason="RL Zoo is not installed")
def test_rl_zoo_trains(python):
    """In a process of its own, since importing it changes Gymnasium's time limit."""
    python("-c", "import test_export as t; [*map(t.train_in_zoo, t.OWN)]", env=WITH_TOYS)
    assert sorted(path.name for path in Path("logs").iterdir()) == ["ppo", "sac"]


def train_in_zoo(algo):
    from rl_zoo3.exp_manager import ExperimentManager
    from rl_zoo3.train import train

    config = SMALL[algo].with_values({"wrappers": ["toys:Tip(amount=2)"]})
    path, models = exported("zoo", algo, config)[0], []
    ExperimentManager.save_trained_model = lambda _, model: models.append(model)
    flags = [f"--algo={algo}", f"--env={ENV}", f"--conf-file={path}", "--eval-freq=-1"]
    sys.argv = ["train", *flags, "--device=cpu"]
    train()
    check_trained(models[0], algo)
    assert models[0].get_env().get_attr("amount") == [2, 2]


def test_rsl_rl_trains():
    pytest.importorskip("rsl_rl")
    import yaml
    from rsl_rl.runners import OnPolicyRunner
    from tensordict import TensorDict

    config = yaml.safe_load(exported("rsl-rl", "ppo", SMALL["ppo"])[0].read_text())

    class Env:
        num_envs, num_actions, device, cfg = config["num_envs"], 1, "cpu", None
        inner = gym.make_vec(config["env_id"], num_envs)
        seen, steps = inner.reset(seed=0)[0], 0

        def get_observations(self):
            return TensorDict({"policy": torch.tensor(self.seen)}, [self.num_envs])

        def step(self, actions):
            self.seen, rewards, ended, _, _ = self.inner.step(actions.numpy())
            self.steps += self.num_envs
            return (
                self.get_observations(),
                torch.tensor(np.float32(rewards)),
                torch.tensor(ended),
                {},
            )

    runner = OnPolicyRunner(env := Env(), config)
    first = runner.alg.actor.mlp[0].weight.clone()
    runner.learn(config["max_iterations"])
    assert (env.steps, runner.alg.gamma, runner.alg.learning_rate) == (128, 0.9, 1e-5)
    assert first.shape == (9, 3) and not torch.equal(first, runner.alg.actor.mlp[0].weight)


@pytest.mark.parametrize("algo", OWN)
def test_a_study_for_sb3_tries_only_what_it_can_express(algo):
    study = scripted_study(lambda agent, job: agent.gamma, 12, algo=algo, target="sb3")
    tried = [study.record.definition.parse(trial.hyperparams) for trial in study.record.trials]
    assert not any("cannot express" in exported("sb3", algo, config)[1] for config in tried)
    assert len({str(config.agent_kwargs.actor_hidden_dims) for config in tried}) > 1
    gone = {"critic_activations", "target_kl", "critic_lr", "actor_delay", "reward_scale"}
    assert not gone & study.record.definition.space.dimensions.keys()


@pytest.mark.parametrize(
    "options",
    [
        {"pins": {"schedule": "adaptive"}},
        {"pins": {"critic_activations": "tanh"}},
        {"space": {"value_clipping": [True, False]}},
    ],
)
def test_asking_it_for_more_is_refused(options):
    with pytest.raises(InputError, match="Stable-Baselines3 cannot express"):
        define([ENV], "ppo", target="sb3", **options)


def test_the_command_prints_the_export_and_its_notes_apart(cli):
    scripted_study(clip, 2)
    output = cli("export", "--format=zoo")
    assert (
        "\nToy-v0:\n" in output.out and "Note: RL Zoo cannot express action_scaling" in output.err
    )

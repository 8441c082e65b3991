"""Other libraries' configs, written here in their styles, and RL Zoo's own as installed."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers import TASKS
from scripted import clip, scripted_study

import tuner
from tuner import library
from tuner.config import model_for
from tuner.formats.reading import read_all
from tuner.yaml_file import read_yaml

ZOO = """
Hopper-v3: &hopper
  normalize: "{'norm_obs': True, 'norm_reward': False}"
  n_envs: 2
  n_timesteps: !!float 2e5
  n_steps: 100
  batch_size: 64
  learning_rate: lin_3e-4
  clip_range: lin_0.1
  ent_coef: 1e-3
  target_kl: 0.03
  seed: 5
  callback: my.Callback
  env_wrapper:
    - gymnasium.wrappers.TimeLimit: {max_episode_steps: 50}
    - toys.Tip
  policy_kwargs: "dict(log_std_init=np.log(0.25), activation_fn=nn.ReLU,
                       net_arch=dict(pi=[32] * 2, vf=[16]))"
Pong-v4: {policy: CnnPolicy}
Ant-v4: {<<: *hopper, gamma: 2}
Swimmer-v4: {policy_kwargs: "dict(net_arch=widths())"}
Pendulum-v1: {normalize: yes, n_timesteps: 1000, env_kwargs: {a: off, y: y, g: 1e1}, on: 1}
"""
DING = """
from easydict import EasyDict

walkers = 4
config = dict(
    exp_name=f"walker_{walkers}",
    env=dict(env_id="BipedalWalker-v2", collector_env_num=walkers, act_scale=True, rew_clip=True),
    policy=dict(
        cuda=True,
        model=dict(obs_shape=24, actor_head_hidden_size=96, twin_critic=False),
        learn=dict(update_per_collect=12, learning_rate_q=1e-3, target_theta=0.02, novelty=7),
        collect=dict(n_sample=3 * walkers),
    ),
)
main_config = EasyDict(config)
main_config.policy.learn.auto_alpha = False
create_config = EasyDict(dict(policy=dict(type="sac")))

if __name__ == "__main__":
    from ding.entry import serial_pipeline
    serial_pipeline([main_config, create_config], seed=0)
"""
SECTIONS = """
import copy
import numpy as np

base = dict(env_kwargs=dict(environment_count=2), runner_kwargs=dict(num_steps_per_env=32))
base["agent_kwargs"] = dict(actor_noise_std=np.exp(0.0), schedule="adaptive", recurrent=True)
fast = copy.deepcopy(base)
fast["agent_kwargs"]["learning_rate"] = 0.6
odd = copy.deepcopy(base)
odd["agent_kwargs"]["gamma"] = from_a_server()
ppo_hyperparams = {"default": base, "Ant-v3": fast, "Ant-v4": fast, "Hopper-v4": odd}
sac_hyperparams = {"Ant-v4": dict(agent_kwargs=dict(polyak=0.98, storage_size=500))}
"""


@pytest.fixture
def imported(cli):
    """The presets by algorithm and environment, each flat and with its notes, and stderr."""

    def run(name, text, *flags):
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        output = cli("import", name, "--json", *flags)
        presets = {
            f"{p['algo']} {p['env']}": model_for(p["algo"]).parse(p["hyperparams"]).flat()
            | {"notes": "\n".join(p["notes"])}
            for p in json.loads(output.out)
        }
        return presets, output.err

    return run


def has(preset, **values):
    return {name: preset[name] for name in values} == values


def test_zoo(imported):
    presets, skipped = imported("mine.yml", ZOO)
    assert list(presets) == ["ppo Hopper-v4", "ppo Pendulum-v1"]
    hopper, pendulum = presets.values()
    assert has(hopper, environment_count=2, total_steps=200_000, batch_count=4, epoch_count=10)
    assert has(hopper, learning_rate=3e-4, schedule="linear", clip_ratio=0.1, entropy_coeff=1e-3)
    assert has(hopper, actor_noise_std=0.25, critic_activations=["relu", "linear"])
    assert has(hopper, actor_hidden_dims=[32, 32], reward_normalization=False)
    assert hopper["wrappers"] == ["TimeLimit(max_episode_steps=50)", "toys:Tip"]
    for word in ("retired Hopper-v3", "clip_range", "target_kl", "callback", "does not divide"):
        assert word in hopper["notes"]
    assert "seed" not in hopper["notes"]
    assert has(pendulum, reward_normalization=True, critic_input_normalization=True)
    assert pendulum["gym_kwargs"] == {"a": False, "y": "y", "g": 10}
    assert pendulum["notes"] == "true (1) is not carried over."
    for word in ("Pong-v4: Its policy", "Ant-v4: Bad value 2.0 for gamma", "widths would have"):
        assert word in skipped


def test_di_engine(imported):
    [(key, sac)] = imported("walker.py", DING)[0].items()
    assert key == "sac BipedalWalker-v3"
    assert has(sac, environment_count=4, num_steps_per_env=3, batch_count=12, reward_floor=-10)
    assert has(sac, actor_hidden_dims=[96, 96], critic_hidden_dims=[64, 64], auto_alpha=False)
    assert has(sac, critic_lr=1e-3, actor_lr=3e-4, tau=0.02, warmup_actions="policy")
    for word in ("policy.learn.novelty (7)", "twin_critic", "time limit", "no number of steps"):
        assert word in sac["notes"]
    assert "cuda" not in sac["notes"]

    [ppo] = imported("walker.py", DING.replace('"sac"', '"ppo"'))[0].values()
    assert has(ppo, actor_hidden_dims=[128, 128, 64, 96], epoch_count=10, batch_count=1)
    assert "update_per_collect" in ppo["notes"] and "rew_clip" in ppo["notes"]


def test_modules_with_three_sections(imported):
    presets, skipped = imported("hyperparams.py", SECTIONS)
    assert list(presets) == ["ppo default", "ppo Ant-v4", "sac Ant-v4"]
    ant = presets["ppo Ant-v4"]
    assert has(ant, learning_rate=0.01, epoch_count=1, value_clipping=True, actor_noise_std=1)
    assert "learning_rate is 0.6" in ant["notes"] and "recurrent" in ant["notes"]
    assert has(presets["sac Ant-v4"], tau=0.02, buffer_size=500)
    assert "Hopper-v4: Line 10: from_a_server would have to be run" in skipped


@pytest.mark.parametrize(("name", "text"), [("a.yml", ZOO), ("a.py", DING)], ids=["yaml", "python"])
def test_a_file_as_people_save_it(imported, name, text):
    saved = text.replace("\n", "\r\n").encode("utf-8-sig")
    assert imported(name.upper(), saved)[0] == imported(name, text)[0]


@pytest.mark.parametrize(
    ("name", "text", "flags", "cause"),
    [
        ("a.yml", "Ant-v4: {gamma: 0.9}", [], "Give --algo"),
        ("td3_ant.yml", "Ant-v4: {tau: 0.1}", [], "for TD3"),
        ("a.yml", ZOO, ["--algo=sac"], "is for ppo"),
        ("a.yml", ZOO, ["--env=Humanoid-v4"], "no settings for Humanoid-v4"),
        ("a.yml", "Ant-v4: {n_epochs: many}", [], "n_epochs should be a whole number"),
        ("a.yml", "Ant-v4: {n_epochs: 1, n_envs: 0}", [], "n_envs should be at least 1"),
        ("a.yml", "a: !!python/object/apply:os.getcwd []", [], "line 1"),
        ("a.yml", "a: !!bool maybe", [], "maybe"),
        ("a.yml", "{n_epochs: 3, policy: MlpPolicy}", ["--save"], "Give --env"),
        ("a.yml", "", [], "no settings"),
        ("a.py", "x = 1", [], "defines no"),
        ("a.py", DING.replace("3 * walkers", "cores()"), [], "Line 12: cores would"),
        ("a.py", DING.replace('"sac"', '"dqn"'), [], '"dqn"'),
        ("a.py", "#" * 2**21, [], "larger than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_one_message(cli, name, text, flags, cause):
    Path(name).write_text(text)
    error = cli("import", name, *flags, status=2).err
    assert name in error and cause in error and error.count("\n") == 1


def test_training_and_studies_start_from_them(cli):
    Path("mine.yml").write_text(ZOO)
    output = cli("train", "--env=Hopper-v5", "--preset=mine.yml", "--steps=400", "--json")
    assert json.loads(output.out)["hyperparams"]["agent_kwargs"]["actor_noise_std"] == 0.25
    assert "Note: These are the settings for Hopper-v3" in output.err
    study = scripted_study(clip, 2, envs=["Hopper-v4"], preset=Path("mine.yml"))
    assert study.record.definition.parsed_baseline().agent_kwargs.clip_ratio == 0.1


def test_a_saved_models_config_and_its_algorithm(cli):
    pairs = "- - [n_timesteps, 50]\n  - [tau, 0.5]\n"
    Path("config.yml").write_text(f"!!python/object/apply:collections.OrderedDict\n{pairs}")
    result = json.loads(cli("train", "--env=toys:Aim-v0", "--preset=config.yml", "--json").out)
    assert (result["algo"], result["hyperparams"]["agent_kwargs"]["tau"]) == ("sac", 0.5)


def test_a_null_is_not_taken_for_the_default_in_silence(imported):
    [ppo] = imported("a.yml", "algorithm: {schedule: adaptive, desired_kl: null}")[0].values()
    assert ppo["schedule"] == "fixed" and "desired_kl is null" in ppo["notes"]


def test_only_save_keeps_them(imported):
    imported("walker.py", DING)
    assert not Path("presets").exists()
    imported("walker.py", DING, "--save")
    kept = library.preset_for("sac", "BipedalWalker-v3")
    assert (kept.hyperparams.agent_kwargs.tau, kept.provenance["imported_from"]) == (
        0.02,
        "walker.py",
    )


@pytest.mark.skipif(not find_spec("rl_zoo3"), reason="RL Zoo is not installed")
@pytest.mark.parametrize(
    ("algo", "unusable"),
    [
        ("ppo", ["atari", "CarRacing-v3"]),
        ("sac", ["donkey-generated-track-v0", "NeckEnvRelative-v2"]),
    ],
)
def test_all_of_zoo_imports_and_what_is_for_our_environments_trains(algo, unusable):
    path = Path(find_spec("rl_zoo3").origin).with_name("hyperparams") / f"{algo}.yml"
    presets, skipped = read_all(path, None, None)
    assert [why.split(", ")[1].partition(":")[0] for why in skipped] == unusable
    assert len(presets) + len(skipped) == len(read_yaml(path))
    ours = (*TASKS, "Bipedal", "Lunar", "Pendulum", "Mountain", "Cart", "Acro", "Inverted", "Reach")
    envs = [env for env, _ in presets if env.startswith(ours) and "Bullet" not in env]
    assert len(envs) >= 11
    for env in envs:
        short = {"steps": 40, "env_args": {"max_episode_steps": 3}, "progress": False}
        assert tuner.train(env, algo=algo, preset=path, **short)["steps"] >= 40


IMITATION = {
    "algorithm_kwargs": {"demo_batch_size": 32, "n_disc_updates_per_round": 2, "novelty": 1},
    "demonstrations": {"source": "local", "n_expert_demos": 3},
    "environment": {"gym_id": "seals/Swimmer-v1", "num_vec": 4},
    "reward": {"net_kwargs": {"normalize_input_layer": None, "hid_sizes": {"py/tuple": [16]}}},
    "rl": {"batch_size": 256, "rl_kwargs": {"batch_size": 32, "clip_range": "1e-1"}},
    "policy": {
        "policy_cls": "MlpPolicy",
        "policy_kwargs": {
            "activation_fn": {"py/type": "torch.nn.modules.activation.ELU"},
            "features_extractor_class": {"py/type": "imitation.NormalizeFeaturesExtractor"},
        },
    },
    "total_timesteps": 5e5,
}
DING_TREX = """
main_config = dict(
    env=dict(env_id="Ant-v3"),
    reward_model=dict(
        type="trex", checkpoint_min=200, checkpoint_max=800, checkpoint_step=200, num_snippets=50,
        learning_rate=2e-4, update_per_collect=3, max_snippet_length=60, expert_model_path="x",
    ),
    policy=dict(model=dict(obs_shape=111), learn=dict(update_per_collect=2, %s)),
)
"""


def test_imitations_gail(imported):
    gail = imported("gail.json", json.dumps(IMITATION))[0]["gail seals/Swimmer-v1"]
    expected = {
        "environment_count": 4,
        "num_steps_per_env": 64,
        "total_steps": 500_000,
        "batch_count": 8,
        "clip_ratio": 0.1,
        "actor_activations": ["elu", "elu", "linear"],
        "actor_input_normalization": True,
        "reward_normalization": False,
        "demo_batch_size": 32,
        "demo_episodes": 3,
        "disc_hidden_dims": [16],
        "disc_input_normalization": False,
        "gen_replay_buffer_capacity": 256,
        "n_disc_updates_per_round": 2,
    }
    assert {name: gail[name] for name in expected} == expected
    assert "algorithm_kwargs.novelty (1) is not carried over" in gail["notes"]
    common = {"preset": "gail.json", "steps": 300}
    assert tuner.train("seals/Swimmer-v1", algo="ppo", out="expert", **common)["algo"] == "ppo"
    assert tuner.train("seals/Swimmer-v1", demos="expert", **common)["demos"]["steps"] == 3000


def test_imitations_airl_is_refused(cli):
    shaped = {"net_cls": {"py/type": "imitation.rewards.reward_nets.BasicShapedRewardNet"}}
    Path("airl.json").write_text(json.dumps(IMITATION | {"reward": shaped}))
    assert "BasicShapedRewardNet" in cli("import", "airl.json", status=2).err


@pytest.mark.parametrize(("key", "algo"), [("alpha=0.1", "trex"), ("clip_ratio=0.1", "trex_ppo")])
def test_di_engines_trex(imported, key, algo):
    trex = imported("ant.py", DING_TREX % key)[0][f"{algo} Ant-v4"]
    expected = {
        "gym_kwargs": {"use_contact_forces": True},
        "demo_episodes": 4,
        "max_snippet_length": 60,
        "pair_count": 50,
        "reward_model_epochs": 3,
        "reward_model_lr": 2e-4,
    }
    assert {name: trex[name] for name in expected} == expected
    assert "reward_model." not in trex["notes"]
    common = {"steps": 100, "env_args": {"max_episode_steps": 20, "use_contact_forces": True}}
    tuner.train("Ant-v4", checkpoints=2, out="run", **common)
    assert tuner.train("Ant-v4", preset="ant.py", demos="run", **common)["algo"] == algo

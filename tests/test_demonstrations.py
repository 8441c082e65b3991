"""`--checkpoints` and `--demos`: folders, Minari datasets, and studies on them."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from helpers import hyperparams
from minari.data_collector import EpisodeBuffer
from scripted import stored

import presets
import tuner
from tuner.training import collecting, sources
from tuner.training.job import Job

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")
CORRIDOR, SMALL = "toys:Corridor-v0", {"environment_count": 4, "num_steps_per_env": 25}


def collected(place, algo, env=CORRIDOR, **changes):
    config = hyperparams(algo, **changes)
    source = sources.read_sources([place], algo, [env], config)[env]
    return collecting.collect((Job(env, algo, config.model_dump(), 0), source))


def run(out="run", env=CORRIDOR, **options):
    return tuner.train(env, steps=1000, set=SMALL, out=out, **options)


@pytest.fixture
def dataset(monkeypatch):
    """Makes one of random episodes, and returns their returns."""
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("datasets").absolute()))

    def make(env_id, count=6, data_format="hdf5"):
        env, buffers = gym.make(env_id), []
        env.action_space.seed(0)
        for seed in range(count):
            first, actions, steps = env.reset(seed=seed)[0], [], []
            while not (steps and any(steps[-1][2:])):
                actions.append(env.action_space.sample())
                steps.append(env.step(actions[-1])[:4])
            later, *outcomes = map(list, zip(*steps, strict=True))
            seen = np.array([first, *later])
            seen = tuple(seen.T) if isinstance(first, tuple) else seen
            buffers.append(EpisodeBuffer(None, None, None, seen, np.array(actions), *outcomes, {}))
        minari.create_dataset_from_buffers("ours/random-v0", buffers, env, data_format=data_format)
        return buffers

    return make


def test_checkpoints_are_policies_from_along_a_run_that_they_do_not_change():
    assert run(checkpoints=4)["curve"] == run("plain")["curve"]
    folders = sorted(Path("run/checkpoints").iterdir())
    assert [folder.name for folder in folders] == ["0000", "0300", "0500", "0800"]
    assert tuner.evaluate(folders[0])["return"] == -40
    with pytest.raises(tuner.InputError, match="needs --out"):
        run(None, checkpoints=4)


def test_checkpoints_share_the_episodes_and_rank_by_their_order():
    run(checkpoints=3)
    demos, identity = collected("run", "trex", demo_episodes=6)
    assert demos.ranks.tolist() == [0, 1, 2, 2, 3, 3]
    assert demos.terminated.tolist() == (demos.lengths < 40).tolist()
    assert identity["mean_return"] == pytest.approx(-demos.lengths.mean())
    assert collected("run/checkpoints", "trex", demo_episodes=1).demos.ranks.tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_noise_fades_along_the_checkpoints():
    run(env="Pendulum-v1", checkpoints=1)
    demos = collected("run", "trex", "Pendulum-v1", demo_episodes=2, demo_noise=0.1).demos
    noise = demos.actions[200:] - tuner.load_policy("run").act(demos.observations[200:])
    assert [demos.actions[:200].std(), noise.std()] == pytest.approx([0.2, 0.1], rel=0.15)


def test_an_expert_plays_as_it_is_saved():
    run(checkpoints=3)
    demos, policy = collected("run", "gail", demo_episodes=40).demos, tuner.load_policy("run")
    assert len(demos.lengths) == 40
    np.testing.assert_allclose(demos.actions, policy.act(demos.observations), atol=1e-6)


@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_a_dataset_by_id_or_by_folder(dataset, data_format):
    episodes = dataset("CartPole-v1", 7, data_format)[::3]
    for place in ("ours/random-v0", "datasets/ours/random-v0", "datasets/ours/random-v0/data"):
        demos, identity = collected(place, "trex_ppo", "CartPole-v1", demo_episodes=3)
        assert demos.lengths.tolist() == [len(episode) for episode in episodes]
        assert demos.ranks.argmax() == demos.lengths.argmax() and demos.terminated.all()
        assert demos.actions.argmax(1).tolist() == [a for e in episodes for a in e.actions]
        assert demos.observations[-1] == pytest.approx(episodes[-1].observations[-2])
        assert identity["source"] == "random-v0"


def test_a_dataset_with_nested_observations(dataset):
    episodes = dataset("Blackjack-v1", 20)
    demos = collected("ours/random-v0", "gail", "Blackjack-v1").demos
    assert demos.observations[0].nonzero()[0].tolist() == [
        offset + part[0] for offset, part in zip((0, 32, 43), episodes[0].observations, strict=True)
    ]
    assert tuner.train("Blackjack-v1", algo="gail", demos="ours/random-v0", steps=100)["demos"]


def test_a_datasets_environment_is_never_made(dataset):
    dataset("CartPole-v1")
    path = Path("datasets/ours/random-v0/data/metadata.json")
    metadata = json.loads(path.read_text())
    del metadata["action_space"]
    path.write_text(json.dumps(metadata))
    with pytest.raises(tuner.InputError, match="does not state its spaces"):
        collected("ours/random-v0", "gail", "CartPole-v1")


def test_a_dataset_whose_actions_have_another_scale_is_refused(dataset):
    dataset("Pendulum-v1", 1)
    with pytest.raises(tuner.InputError, match=r"its actions are in Box\(-2"):
        collected("ours/random-v0", "gail", "Pendulum-v1", wrappers=["RescaleAction(-1, 1)"])


def test_a_study_on_a_dataset_resumes_with_its_own_number_of_episodes(dataset):
    dataset("CartPole-v1")
    preset = hyperparams("gail", demo_episodes=3, total_steps=2000).model_dump()
    study = {"algo": "gail", "demos": "ours/random-v0", "trials": 1, "test_seeds": 1, "workers": 1}
    first = tuner.tune("CartPole-v1", preset=preset, **study)
    shutil.rmtree("presets")
    assert tuner.tune("CartPole-v1", **study)["demos"] == first["demos"]


def test_without_minari_the_message_has_the_command(dataset, monkeypatch):
    dataset("CartPole-v1")
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(tuner.InputError, match="pip install"):
        collected("ours/random-v0", "gail", "CartPole-v1")


@pytest.mark.parametrize("algo", ["gail", "trex"])
def test_the_command_in_the_message_makes_what_is_missing(cli, algo):
    flags = ["--env=Pendulum-v1", "--env-arg=g=3", "--wrapper=TimeAwareObservation", "--steps=200"]
    message = cli("train", "--algo", algo, *flags, status=2).err
    cli(*shlex.split(message.splitlines()[2])[1:], "--steps=3000")
    assert "episodes of demos" in cli("train", "--algo", algo, *flags, "--demos=demos").out


@pytest.mark.parametrize("command", ["train", "run"])
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--algo gail --env Walker2d-v4", "has none. To make some, run"),
        ("--algo gail --env Walker2d-v4 --demos nothing", "neither a policy nor"),
        ("--algo gail --env seals/Ant-v1", "--env Ant-v4 --env-arg exclude_current_positions"),
        ("--algo gail --env Walker2d-v4 --demos ~nobody-at-all/run", "Cannot read --demos"),
        ("--algo gail --env HalfCheetah-v4 --demos run", "run is for Walker2d-v4"),
        (
            "--algo gail --env seals/Walker2d-v1 --demos run",
            "17 observed values and 6 actions, but",
        ),
        ("--algo gail --env Walker2d-v4 --wrapper ClipReward(0,1) --demos run", "wrappers"),
        ("--algo trex --env Walker2d-v5 --demos run", "no checkpoints"),
        ("--env Walker2d-v4 --demos run", "PPO takes no --demos"),
    ],
)
def test_unusable_demonstrations_are_refused_before_any_work(cli, command, flags, cause):
    tuner.train("Walker2d-v4", steps=20, out="run")
    assert cause in cli(command, *flags.split(), status=2).err
    assert [path.name for path in Path().iterdir()] == ["run"]


@pytest.mark.parametrize("algo", ["gail", "trex_ppo"])
def test_a_study_keeps_its_demonstrations(cli, algo):
    run(checkpoints=3)
    run("other", checkpoints=3, seed=1)
    seeds = {"confirm_seeds": 1, "test_seeds": 1}
    study = {"algo": algo, "steps": 1000, "study": "study", "workers": 1, **seeds}
    first = tuner.tune(CORRIDOR, demos="run", trials=2, **study)
    assert first["demos"][CORRIDOR]["source"] == "run"
    assert presets.provenance[algo][CORRIDOR]["demos"] == first["demos"]
    with pytest.raises(tuner.InputError, match="--demos was run, with other demonstrations"):
        tuner.tune(CORRIDOR, demos="other", trials=3, **study)

    shutil.move("run", "moved")
    assert tuner.tune(CORRIDOR, trials=3, **study)["demos"] == first["demos"]
    assert tuner.tune(CORRIDOR, demos="moved", trials=3, **study)["demos"] == first["demos"]
    trial = stored().trials[2]
    again = tuner.train(
        CORRIDOR, algo=algo, demos="moved", preset=trial.hyperparams, seed=trial.seeds[0]
    )
    assert tuple(again["curve"]) == trial.progress.curve
    assert "episodes of run" in cli("status", "--study=study").out
    assert "This is only its PPO" in cli("export", "--format=zoo").err


def test_each_environment_of_a_study_has_its_own():
    envs = [CORRIDOR, "toys:Aim-v0"]
    for env, out in zip(envs, "ab", strict=True):
        run(out, env)
    study = {"algo": "gail", "steps": 3000, "trials": 1, "test_seeds": 1}
    with pytest.raises(tuner.InputError, match="no demonstrations of toys:Aim-v0"):
        tuner.tune(envs, demos="a", **study)
    demos = tuner.tune(envs, demos=["b", "a"], **study)["demos"]
    assert [demos[env]["source"] for env in envs] == ["a", "b"]

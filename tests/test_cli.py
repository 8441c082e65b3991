"""What people type, and the one message that each mistake gets."""

import json
import sqlite3
from pathlib import Path

import pytest
import torch

from tuner import InputError
from tuner.arguments import duration
from tuner.cli.flags import assignments
from tuner.formats import WRITERS

HOPPER = ["--env", "Hopper-v4"]
SHARED_MISTAKES = [
    (["--env", "Hopper-v3"], "retired Hopper-v3. Use Hopper-v4 or Hopper-v5."),
    (["--env", "Pendulum-v0"], "Use Pendulum-v1."),
    (["--env", "Hoper-v4"], "Did you mean: `Hopper`"),
    (["--env", "Hopper"], "Did you mean Hopper-v5?"),
    (["--env", "nowhere:Env-v0"], "No module named 'nowhere'"),
    (["--env", "./mine.py:Env-v0"], "write my_env:Env-v0"),
    (["--env", "toys:Unbounded-v0"], "finite bounds"),
    (["--env", "CarRacing-v3"], "observes an image"),
    (["--env", "toys:Constant-v0", "--env-arg", "max_episode_steps=-1"], "time limit"),
    (["--env", "LunarLander-v3", "--algo", "sac"], "--algo ppo, or LunarLanderContinuous-v3"),
    ([*HOPPER, "--algo", "sac", "--set", "alpha=0"], "under auto_alpha"),
    ([*HOPPER, "--wrapper", "FrameStack(4)"], "Did you mean FrameStackObservation?"),
    ([*HOPPER, "--wrapper", "FrameStackObservation"], "stack_size"),
    ([*HOPPER, "--wrapper", "TransformReward(lambda r: r)"], "Python literals"),
    ([*HOPPER, "--wrapper", "os:mkdir('made')"], "not a subclass of gymnasium.Wrapper"),
    ([*HOPPER, "--wrapper", "NormalizeObservation"], "actor_input_normalization"),
    ([*HOPPER, "--physics", "envpool"], "is for BipedalWalker-v3"),
    ([*HOPPER, "--physics", "envpol"], "Did you mean envpool?"),
    ([*HOPPER, "--env-arg", "ctrl_cost=1"], "ctrl_cost"),
    ([*HOPPER, "--env-arg", "ctrl_cost_weight=high"], "'high'"),
    ([*HOPPER, "--algo", "pp0"], "Did you mean ppo?"),
    ([*HOPPER, "--set", "gama=0.9"], "Did you mean gamma?"),
    ([*HOPPER, "--set", "gamma=1.5"], "1.5 for gamma: should be less than or equal to 1"),
    ([*HOPPER, "--set", "gamma=true"], "should be a number"),
    ([*HOPPER, "--set", "learning_rate=NaN"], "finite"),
    ([*HOPPER, "--set", "schedule=cosine"], "'fixed', 'linear' or 'adaptive'"),
    ([*HOPPER, "--set", "batch_count=99999"], "more than the"),
    ([*HOPPER, "--set", 'actor_activations=["relu"]'], "needs 3"),
    ([*HOPPER, "--set", "actor_hidden_dims=[99999]"], "4096"),
    ([*HOPPER, "--set", "gamma"], "KEY=VALUE"),
    ([*HOPPER, "--steps", "0"], "steps must be"),
    ([*HOPPER, "--seed", "-1"], "seed must be"),
    ([*HOPPER, "--device", "tpu"], "auto, cpu, cuda"),
    ([*HOPPER, "--device", "cuda:99"], "cuda:99"),
]
MISTAKES = [([c, *args], text) for c in ("run", "train") for args, text in SHARED_MISTAKES] + [
    (["run", *HOPPER, "--algo", "sac", "--set", "learning_starts=1e6"], "No trial would learn"),
    (["run", *HOPPER, "--trials", "0"], "trials must be"),
    (["run", *HOPPER, "--timeout", "soon"], "2h"),
    (["run", *HOPPER, "--study", ""], "cannot name a study"),
    (["run", *HOPPER, "--storage", "sqlite://"], "must be a file"),
    (["run", *HOPPER, "--storage", "."], "Cannot use the storage"),
    (["run", *HOPPER, "--storage", "/dev/null/studies.db"], "Cannot write"),
    (["run", *HOPPER, "--storage", "nosuch://me:hunter2@/db?password=hunter2"], "nosuch"),
    (["train", *HOPPER, "--preset", "absent.json"], "absent.json"),
    (["train", *HOPPER, "--out", "/dev/null/policy"], "Cannot write"),
    (["evaluate", "absent"], "no policy"),
    (["status"], "no studies.db"),
    (["dashboard"], "no studies.db"),
    (["export", "--format", "jsn"], "Did you mean json?"),
]


@pytest.mark.parametrize(("args", "text"), MISTAKES, ids=[" ".join(args) for args, _ in MISTAKES])
def test_a_mistake_gets_one_line_and_leaves_nothing(cli, args, text):
    output = cli(*args, status=2)
    [line] = output.err.splitlines()
    assert text in line and "hunter2" not in line
    assert output.out == "" and not list(Path().iterdir())


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu(cli):
    assert "Use --device cpu" in cli("run", *HOPPER, "--device", "cuda", status=2).err


def test_a_file_that_is_not_a_storage_is_left_alone(cli):
    Path("notes.txt").write_text("precious " * 100)
    database = sqlite3.connect("other.db")
    database.execute("create table precious (x)")
    database.close()
    for name, text in (("notes.txt", "not a database"), ("other.db", "another program's")):
        before = Path(name).read_bytes()
        assert text in cli("run", *HOPPER, "--storage", name, status=2).err
        assert Path(name).read_bytes() == before


def test_someone_elses_presets_folder_is_noticed_before_training(cli):
    Path("presets").mkdir()
    Path("presets/camera.json").touch()
    assert "not tuner's" in cli("run", *HOPPER, status=2).err
    assert not Path("studies.db").exists()


def test_train_and_evaluate_print_one_json_document(cli):
    train = ["train", "--env", "toys:Aim-v0", "--env-arg", "fault=chatter", "--steps", "1.28e2"]
    result = json.loads(cli(*train, "--set", "gamma=.5", "--seed", 3, "--out", "p", "--json").out)
    assert result.items() >= {"env": "toys:Aim-v0", "algo": "ppo", "seed": 3, "steps": 128}.items()
    assert result["hyperparams"]["agent_kwargs"]["gamma"] == 0.5 and result["seconds"] > 0
    played = json.loads(cli("evaluate", "p", "--json").out)
    assert (played["episodes"], played["return"]) == (10, result["return"])


def test_help_loads_no_heavy_library(python):
    heavy = "{'torch', 'optuna', 'numpy', 'gymnasium', 'sqlalchemy'}"
    assert python("-c", f"import sys, tuner.cli; print({heavy} & set(sys.modules))") == "set()"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3e-4", 3e-4),
        ("False", False),
        ("TRUE", True),
        ("[64, 64]", [64, 64]),
        ("(0.1, 2)", (0.1, 2)),
        ("relu", "relu"),
        ("a=b", "a=b"),
        ("__import__('os')", "__import__('os')"),
    ],
)
def test_values_as_typed(text, value):
    assert assignments("--set", [f"key={text}"]) == {"key": value}


def test_durations():
    texts = ["2h", "90M", "1h30m", "1h 30min", "0.5h", "45s", "45", 7.5]
    assert list(map(duration, texts)) == [7200, 5400, 5400, 5400, 1800, 45, 45, 7.5]
    for text in ("1h30", "0", "-5", "h", ""):
        with pytest.raises(InputError):
            duration(text)


def test_text_stays_text_in_a_python_export():
    hostile = "'''\"\"\"\n); raise SystemExit #"
    data = {hostile: [hostile, float("inf"), None, {}]}
    module = {}
    source = WRITERS["python"](
        {"algo": "ppo", "env": hostile, "hyperparams": data, "provenance": data}
    )
    exec(source.text, module)
    assert module["ppo_hyperparams"] == {hostile: data}

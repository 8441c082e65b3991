"""Real studies, on real worker processes."""

import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import optuna
import pytest
from helpers import WITH_TOYS, dashboard, started

import presets

FEW_SEEDS = ["--confirm-seeds", "1", "--test-seeds", "2"]
HOPPER = ["run", "--env", "Hopper-v4", "--steps", "6000", "--trials", "6", *FEW_SEEDS]
AIM = ["run", "--env", "toys:Aim-v0", "--steps", "2048", *FEW_SEEDS]


def stored_trials(name):
    return optuna.load_study(study_name=name, storage="sqlite:///studies.db").trials


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    command = [sys.executable, "-m", "tuner", *HOPPER]
    environment = {key: value for key, value in os.environ.items() if key != "TUNER_PRESETS"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder, done


@pytest.fixture
def hopper(finished, cli):
    """The status of a finished Hopper study, a copy of which is in the current folder."""
    shutil.copytree(finished[0], Path(), dirs_exist_ok=True)
    return json.loads(cli("status", "--study", "ppo-Hopper-v4", "--json").out)


def test_a_study_ends_with_its_verdict_and_an_import_line_that_works(finished, hopper, python):
    folder, done = finished
    assert sorted(path.name for path in folder.iterdir()) == ["presets", "studies.db"]
    assert sum(hopper["trials"].values()) == len(stored_trials("ppo-Hopper-v4")) == 6
    assert len(hopper["winner"]["test_returns"]) == len(hopper["baseline"]["test_returns"]) == 2
    assert f"{hopper['winner']['test_returns'][0]:,.1f}" in done.stdout
    assert "search 6/6" in done.stderr and " left" in done.stderr and "\x1b" not in done.stderr

    code = [line.strip() for line in done.stdout.splitlines()[-2:]]
    printed = python("-c", "\n".join([*code, "import json; print(json.dumps(hp))"]))
    assert json.loads(printed) == hopper["winner"]["hyperparams"]


def test_train_repeats_a_trial_and_a_test_run_exactly(hopper, cli):
    trial = stored_trials("ppo-Hopper-v4")[2]
    cli("export", "--trial", 2, "--format", "json", "--out", "trial.json")
    train = ["train", "--env", "Hopper-v4", "--json", "--seed"]
    replay = json.loads(cli(*train, trial.user_attrs["seed"], "--preset", "trial.json").out)
    assert (
        dict(zip(range(600, 6001, 600), replay["curve"], strict=True)) == trial.intermediate_values
    )
    assert trial.value == pytest.approx(sum(replay["curve"][-3:]) / 3)
    winner = "presets/ppo/ppo-Hopper-v4.json"
    tested = json.loads(cli(*train, hopper["test_seeds"][0], "--preset", winner).out)
    assert tested["return"] == hopper["winner"]["test_returns"][0]


def test_running_again_only_prints_the_result(finished, hopper, cli):
    again = cli(*HOPPER)
    assert again.err == ""
    assert again.out.replace(str(Path.cwd()), str(finished[0])) == finished[1].stdout


@pytest.mark.parametrize(
    ("command", "difference"),
    [
        ([*HOPPER, "--steps", 7000], "--steps was 6000, now 7000"),
        (HOPPER[:3], "--steps was 6000"),
        ([*HOPPER, "--set", "gamma=0.9"], "--set was not given, now gamma=0.9"),
        ([*HOPPER, "--env-arg", "healthy_reward=2"], "healthy_reward=2"),
        ([*HOPPER, "--seed", 1], "--seed was 0, now 1"),
        ([*HOPPER, "--sampler", "TPE"], "--sampler was prior, now tpe"),
        ([*HOPPER, "--space", "space.yaml"], "--space differs in gamma"),
        ([*HOPPER, "--preset", "mine.json"], "--preset differs in gamma"),
    ],
)
def test_other_settings_are_refused(hopper, cli, command, difference):
    Path("space.yaml").write_text("gamma: [0.9]")
    mine = hopper["baseline"]["hyperparams"]
    mine["agent_kwargs"]["gamma"] = 0.9
    Path("mine.json").write_text(json.dumps(mine))
    message = cli(*command, status=2).err
    assert difference in message and "--study NEW" in message


def test_scores_of_a_changed_learner_are_not_mixed_in(hopper, cli, monkeypatch):
    monkeypatch.setattr("tuner.study.defining.LEARNER_VERSION", 999)
    cli(*HOPPER)
    assert "and this is 999" in cli(*HOPPER, "--trials", 7, status=2).err


def test_exports(hopper, cli):
    as_json = json.loads(cli("export", "--format", "json").out)
    assert as_json["hyperparams"] == hopper["winner"]["hyperparams"]
    assert as_json["provenance"]["test_seeds"] == hopper["test_seeds"]

    Path("mine.py").write_text("# precious")
    assert "--force" in cli("export", "--format", "python", "--out", "mine.py", status=2).err
    cli("export", "--format", "python", "--out", "mine.py", "--force")
    assert runpy.run_path("mine.py")["ppo_hyperparams"] == {"Hopper-v4": as_json["hyperparams"]}

    assert '["ppo-Hopper-v4-trial-3"]' in cli("export", "--trial", 3).out
    assert presets.provenance["ppo"]["ppo-Hopper-v4-trial-3"]["tested"] is False
    assert presets.provenance["ppo"]["ppo-Hopper-v4"]["tested"] is True
    assert "no trial 6" in cli("export", "--trial", 6, status=2).err
    assert "Did you mean ppo-Hopper-v4?" in cli("export", "--study", "Hopper-v4", status=2).err


def test_the_dashboard_shows_preset_names_and_readable_values(hopper):
    with dashboard() as fetch:
        trials = fetch("studies/1")["trials"]
    shown = {param["name"]: param["param_external_value"] for param in trials[0]["params"]}
    assert len(trials) == 6
    assert shown.items() >= {"gamma": "0.993", "actor_hidden_dims": "[64, 64]"}.items()


@pytest.mark.parametrize(
    ("stop", "stage"),
    [
        (signal.SIGINT, "search 2/"),
        (signal.SIGTERM, "confirm"),
    ],
)
def test_a_stopped_study_resumes(cli, stop, stage):
    command = [*AIM, "--trials", 6, "--study", "aim", "--env-arg", "pause=0.0001"]
    with started(*command) as process:
        assert any(stage in line for line in process.stderr)
        process.send_signal(stop)
        # Workers share the pipe, so it closes only when all of them are gone too.
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == 130
    before = [trial for trial in stored_trials("aim") if trial.state.is_finished()]
    assert json.loads(cli("status", "--json").out)[0]["winner"] is None

    result = json.loads(cli(*command, "--workers", 1, "--json").out)
    after = stored_trials("aim")
    assert result["trials"]["complete"] + result["trials"]["pruned"] == len(after) == 6
    assert before and all(trial == after[trial.number] for trial in before)
    assert len(result["winner"]["test_returns"]) == 2


@pytest.mark.alone
def test_a_timeout_that_is_too_short_can_be_followed_by_fewer_steps(cli):
    message = cli("run", "--env", "Hopper-v4", "--timeout", "30s", status=2).err
    assert "too short" in message and "smaller --steps" in message
    result = json.loads(cli(*HOPPER, "--trials", 10**5, "--timeout", "25s", "--json").out)
    assert result["stage"] == "finished" and result["trials"]["running"] == 0


def test_a_script_needs_no_main_guard_and_sees_its_own_export(python):
    name = 'it\'s "mine"/../x'
    Path("script.py").write_text(
        "import tuner, sys\n"
        f"result = tuner.tune('toys:Aim-v0', trials=2, steps=200, study={name!r},\n"
        "                    env_args={'fault': 'chatter'}, confirm_seeds=1, test_seeds=1)\n"
        "from presets import ppo_hyperparams\n"
        f"print(ppo_hyperparams[{name!r}] == result['winner']['hyperparams'])\n"
        "print('torch' in sys.modules)"
    )
    assert python("script.py", env=WITH_TOYS) == "True\nFalse"

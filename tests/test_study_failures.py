"""Trials that go wrong, and when a study gives up."""

import json
from itertools import count
from pathlib import Path

import optuna
import pytest
from helpers import DEFAULT
from scripted import clip, scripted_study, stored, values_of

from tuner import TrainingError
from tuner.study.status import describe

BASELINE_CLIP = DEFAULT["hyperparams"]["agent_kwargs"]["clip_ratio"]
FAULTS = {
    "allocate": ("diverged", "out of memory"),
    "freeze": ("diverged", "hung"),
    "kill": ("failed", "SIGKILL"),
    "nan": ("diverged", "not finite"),
    "raise": ("failed", "ZeroDivisionError: a bug in the environment"),
    "segfault": ("failed", "SIGSEGV"),
}


@pytest.mark.alone
def test_the_reason_is_on_the_trial_and_the_study_goes_on(cli, monkeypatch):
    monkeypatch.setattr("tuner.workers.local.LEAST_PATIENCE", 5)
    monkeypatch.setattr("tuner.workers.local.PATIENCE_FACTOR", 3)
    Path("faults").mkdir()
    for fault in FAULTS:
        Path("faults", fault).touch()
    command = ["run", "--env", "toys:Moody-v0", "--steps", 2000, "--trials", 5, "--workers", 1]
    result = json.loads(cli(*command, "--test-seeds", 1, "--study", "s", "--json").out)
    assert result["stage"] == "finished"
    assert result["trials"] == {
        "complete": 2,
        "pruned": 0,
        "diverged": 3,
        "failed": 3,
        "running": 0,
    }
    trials = optuna.load_study(study_name="s", storage="sqlite:///studies.db").trials
    for trial, (state, reason) in zip(trials, FAULTS.values(), strict=False):
        assert trial.user_attrs["reason"].startswith(f"{state}: ")
        assert reason in trial.user_attrs["reason"]


def test_networks_that_diverge_are_a_result(cli):
    Path("space.yaml").write_text("value_coeff: [0.5, 1.0, 1e300, 1e301, 1e302]")
    command = [
        "run",
        "--env",
        "toys:Aim-v0",
        "--steps",
        500,
        "--trials",
        8,
        "--space",
        "space.yaml",
    ]
    trials = json.loads(cli(*command, "--sampler", "random", "--json").out)["trials"]
    assert trials["diverged"] > 0 and trials["failed"] == 0


def test_a_bug_in_every_trial_stops_the_study_with_its_traceback(cli):
    command = ["run", "--env", "toys:Aim-v0", "--study", "study", "--env-arg", "fault=bug"]
    message = cli(*command, "--workers", 1, status=1).err
    assert "first 3 runs" in message and 'toys.py", line' in message
    assert [trial.state for trial in stored().trials if trial.state != "waiting"] == ["failed"] * 3


def test_ten_failures_in_a_row_stop_it_and_it_resumes_once_mended():
    calls = count()
    with pytest.raises(TrainingError, match=r"(?s)10 runs in a row.*error 13"):
        scripted_study(lambda a, job: 1 if (n := next(calls)) < 4 else f"error {n}", 30)
    trials = describe(scripted_study(clip, 30).record)["trials"]
    assert (trials["complete"] + trials["pruned"], trials["failed"]) == (30, 10)


def test_quick_failures_among_many_workers_are_not_in_a_row():
    calls = count()
    study = scripted_study(
        lambda a, job: "bug" if next(calls) % 2 and not job.final else 1, 40, workers=40
    )
    assert describe(study.record)["trials"]["failed"] > 20 and study.record.finished_count == 40


@pytest.mark.parametrize("mishap", [None, "crash"], ids=["divergence", "failure"])
def test_the_sampler_learns_to_avoid_it(mishap):
    """It lies right beside the optimum, and chance would put 30 of 60 trials in it."""
    record = scripted_study(
        lambda a, job: mishap if a.clip_ratio > 0.25 else a.clip_ratio, 80
    ).record
    assert sum(value > 0.25 for value in values_of("clip_ratio", record.trials[-60:])) < 22


def test_a_baseline_that_always_fails_still_leaves_a_winner():
    def fails(agent, job):
        return "bug" if job.hyperparams == DEFAULT["hyperparams"] else 1

    status = describe(scripted_study(fails, 4, workers=2).record)
    assert status["winner"]["test_returns"] == [1] * 5
    assert status["baseline"]["test_returns"] == [None] * 5


def test_a_test_run_that_fails_is_tried_again_on_its_seed():
    seen = set()

    def fails_once(agent, job):
        first = (job.seed, agent.clip_ratio) not in seen
        seen.add((job.seed, agent.clip_ratio))
        return "killed" if job.final and first else 1

    assert describe(scripted_study(fails_once, 2).record)["winner"]["test_returns"] == [1] * 5


@pytest.mark.parametrize(("trials", "message"), [(3, "All 3"), (500, "The first 20")])
def test_a_study_in_which_everything_diverges_has_no_winner(trials, message):
    with pytest.raises(TrainingError, match=f"{message} trials"):
        scripted_study(lambda agent, job: None, trials)


def test_test_runs_that_an_outage_took_are_made_up_for():
    finals = count()

    def outage(agent, job):
        return (
            "no connection"
            if job.final and next(finals) > 13
            else float(job.hyperparams != DEFAULT["hyperparams"])
        )

    before = describe(scripted_study(outage, 2).record)
    assert (before["winner"]["test_returns"] + before["baseline"]["test_returns"]).count(None) == 2
    mended = scripted_study(clip, 2)
    after = describe(mended.record)
    assert len(mended.jobs) == 2 and after["test_seeds"] == before["test_seeds"]
    assert after["interval"] is not None


def test_a_timeout_covers_an_environment_that_never_answers(cli):
    command = ["run", "--env", "toys:Aim-v0", "--env-arg", "pause=1000", "--timeout", "2s"]
    assert "still being tried out" in cli(*command, status=2).err

"""The report and the dashboard, in a real browser that can reach only 127.0.0.1."""

import io
import json
import os
import shlex
import shutil
import zipfile
from pathlib import Path

import optuna
import optuna_dashboard
import pytest
from helpers import dashboard
from scripted import clip, scripted_study, stored

import tuner
from tuner.report.analysis import importances, minutes_at_end, pareto_front
from tuner.study.dashboard import publish
from tuner.study.defining import define
from tuner.study.record import Record
from tuner.study.results import Trial
from tuner.study.storage import Storage
from tuner.training.job import Progress

MARKUP = "<img src=x onerror=document.title='spoilt'></script>"
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        sandboxed = os.geteuid() != 0  # as root it cannot be
        yield driver.chromium.launch(executable_path=path, args=OFFLINE, chromium_sandbox=sandboxed)


@pytest.fixture
def report(browser, cli):
    def opened():
        cli("report", "--out=report.html")
        page, trouble = browser.new_page(offline=True), []
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message))
        page.goto(Path("report.html").absolute().as_uri())
        assert not trouble
        return page

    return opened


def drawn(page):
    return [plot.get_attribute("id") for plot in page.locator(".js-plotly-plot").all()]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("trained"))
        seeds = {"confirm_seeds": 1, "test_seeds": 3}
        status = tuner.tune("toys:Aim-v0", study="my aim", steps=3000, trials=8, **seeds)
    return folder / "studies.db", status


@pytest.fixture
def status(trained):
    shutil.copy(trained[0], "studies.db")
    return trained[1]


def test_the_report_of_a_finished_study(report):
    def score(agent, job):
        if agent.gae_lambda < 0.85:
            return MARKUP
        # Never the baseline's, whose marker is counted below.
        return None if not job.final and agent.clip_ratio < 0.17 else clip(agent, job)

    study = scripted_study(score, 40, MARKUP)
    page, states = report(), [trial.state for trial in study.record.trials]
    assert drawn(page) == ["curves", "progress", "cost", "importance", "slices"]
    assert "Winner − baseline: +0." in page.inner_text(".verdict")
    assert page.locator("#progress .point").count() == 2 + len(states) - sum(
        map(states.count, ("failed", "diverged"))
    )
    assert page.title().startswith(MARKUP) and not page.locator("body img").count()
    assert f"{states.count('failed')} failed: {MARKUP}" in page.inner_text("body")
    assert f"{states.count('diverged')} diverged: NaN" in page.inner_text("body")


def test_the_report_of_an_empty_a_failed_and_a_running_study(report):
    with Storage("studies.db").open(create=True) as database:
        Record.open_or_create(database, "study", define(["Toy-v0"], "ppo"))
    assert "no winner yet" in report().inner_text(".verdict")

    with pytest.raises(tuner.TrainingError):
        scripted_study(lambda agent, job: "KeyError: 7", 5)
    assert not drawn(page := report()) and "failed: KeyError: 7" in page.inner_text("body")

    def until_confirmation(agent, job):
        if job.final:
            raise KeyboardInterrupt
        return clip(agent, job)

    with pytest.raises(KeyboardInterrupt):
        scripted_study(until_confirmation, 4)
    assert drawn(report()) == ["progress", "cost", "slices"]


def test_the_reports_commands_train_the_winner(report, status, cli):
    export, train = report().inner_text("#commands").splitlines()
    cli(*shlex.split(export)[1:])
    again = json.loads(
        cli(*shlex.split(train)[1:], "--seed", status["test_seeds"][0], "--json").out
    )
    assert again["return"] == status["winner"]["test_returns"][0]


def test_a_report_replaces_only_a_report(status, cli):
    assert cli("report").out == cli("report").out == "Wrote my aim.html\n"
    assert "--force" in cli("report", "--out=studies.db", status=2).err


def test_the_dashboard_names_the_winner_and_offers_its_files(browser, status):
    with dashboard() as fetch:
        page, study = browser.new_page(), fetch("studies/1")
        page.goto(f"{fetch.origin}/dashboard/studies/1/note")
        page.get_by_role(
            "heading", name=f"The winner is trial {status['winner']['trial']}"
        ).wait_for()
        assert "luckiest" in page.inner_text("body")

        page.goto(f"{fetch.origin}/dashboard/studies/1")
        page.get_by_text("Intermediate values").wait_for()
        page.get_by_text("preset.json").wait_for()
        files = {
            a["filename"]: page.request.get(f"{fetch.origin}/artifacts/1/{a['artifact_id']}").body()
            for a in study["artifacts"]
        }
    pruned = next(trial for trial in study["trials"] if trial["state"] == "Pruned")
    attrs = {attr["key"]: attr["value"] for attr in pruned["user_attrs"]}
    assert attrs.keys() == {"baseline", "reason", "seconds", "seed"}
    assert "where the best" in attrs["reason"]
    assert json.loads(files.pop("preset.json"))["hyperparams"] == status["winner"]["hyperparams"]
    [packed] = files.values()
    zipfile.ZipFile(io.BytesIO(packed)).extractall("policy")
    assert tuner.evaluate("policy")["return"] == max(status["winner"]["test_returns"])


def test_only_the_winners_best_policy_is_kept(status, cli):
    tuner.tune("toys:Aim-v0", study="my aim", steps=3000, trials=12, confirm_seeds=1, test_seeds=3)
    with Storage("studies.db").open() as database, database.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM tuner_files").scalar() == 2
    cli("export", "--format=policy", "--out=policy")
    record = stored("my aim")
    tested = record.returns(record.verdict.winner, record.verdict.test_seeds)
    assert tuner.evaluate("policy")["return"] >= max(tested)


def test_the_users_own_note_is_kept():
    scripted_study(clip, 3)
    with Storage("studies.db").open() as database:
        study = optuna.load_study(study_name="study", storage=database)
        optuna_dashboard.save_note(study, "Mine.")
        for _ in range(2):
            publish(database, Record(database, "study"))
        note = optuna_dashboard.get_note(study)
    assert note.count("The winner is trial") == 1 and note.endswith("\n\nMine.")


def trial(number, score=0, seconds=0, span=None):
    return Trial(number, {}, [], {}, progress=Progress(1, (score,), seconds), span=span)


def test_the_pareto_front():
    points = [(5, 30), (3, 10), (2, 10), (3, 20), (9, 50), (8, 60)]
    front = pareto_front([trial(number, *point) for number, point in enumerate(points)])
    assert [each.number for each in front] == [1, 0, 4]


def test_the_clock_stands_between_two_commands():
    spans = [(600, 720), (660, 690), (6000, 6060)]
    minutes = minutes_at_end([trial(number, span=span) for number, span in enumerate(spans)])
    assert minutes == {0: 2, 1: 1.5, 2: 3}


def test_the_one_value_that_matters_explains_the_ranking():
    shares = importances(scripted_study(clip, 60, sampler="random", pruner="none").record)
    assert shares.pop("clip_ratio") > 0.8 and max(shares.values()) < 0.2

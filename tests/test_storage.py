"""Storages and folders that cannot be used: a clear message, and nothing damaged."""

import errno
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import optuna
import pytest
import sqlalchemy
from scripted import clip, scripted_study, stored

import presets
from tuner import InputError

RUN = ["run", "--env", "toys:Aim-v0", "--study", "study"]


def sql(*statements):
    with closing(sqlite3.connect("studies.db")) as database, database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def a_future_study():
    scripted_study(clip, 2)
    sql("""UPDATE study_user_attributes
           SET value_json = replace(value_json, '"format_version": 1', '"format_version": 2')""")


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda: Path("studies.db").write_text("my notes\n" * 50), "not a database"),
        (lambda: Path("studies.db").mkdir(), "unable to open"),
        (lambda: sql("CREATE TABLE studies (patient TEXT)"), "another program's database"),
        (a_future_study, "format version 2"),
    ],
    ids=["text", "folder", "other tables", "future"],
)
def test_a_file_that_is_not_ours_is_left_as_it_was(cli, prepare, message):
    prepare()
    before = files()
    assert message in cli(*RUN, status=2).err
    for command in ("status", "export"):
        assert cli(command, status=2).err.count("\n") == 1
    assert files() == before


def test_another_programs_study_is_left_alone(cli):
    theirs = optuna.create_study(study_name="study", storage="sqlite:///studies.db")
    theirs.optimize(lambda trial: 1.0, n_trials=1)
    assert "Another program" in cli(*RUN, status=2).err
    assert len(optuna.load_study(study_name="study", storage="sqlite:///studies.db").trials) == 1


def test_a_disk_that_fills_during_the_search():
    first = scripted_study(clip, 3).record
    [[pages]] = sql("PRAGMA page_count")

    def limit(connection, _):
        connection.execute(f"PRAGMA max_page_count={pages + 20}")

    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", limit)
    try:
        with pytest.raises(InputError, match=r"disk is full.*same command resumes"):
            scripted_study(clip, 40)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "connect", limit)
    assert sql("PRAGMA integrity_check") == [("ok",)]
    kept = stored()
    assert kept.trials[:3] == first.trials and kept.finished_count > 3
    assert [t.state in ("complete", "pruned") for t in scripted_study(clip, 40).record.trials] == [
        True
    ] * 40


def test_a_disk_that_fills_during_an_export(cli, monkeypatch):
    scripted_study(clip, 3)
    before = files()

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in cli("export", "--trial", 1, "--force", status=2).err
    assert files() == before and presets.provenance["ppo"]["Toy-v0"]["tested"]


@pytest.fixture
def read_only(monkeypatch):
    """Makes a folder so, even for root, whom its mode does not bind."""

    def refuse(*args, **kwargs):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    def make(folder):
        folder.chmod(0o555)
        if os.access(folder, os.W_OK):
            monkeypatch.setattr(
                os,
                "access",
                lambda path, mode, real=os.access: mode != os.W_OK and real(path, mode),
            )
            monkeypatch.setattr("tempfile.TemporaryFile", refuse)

    yield make
    Path().chmod(0o755)


def test_a_read_only_folder_can_be_read_and_not_run_in(cli, read_only):
    scripted_study(clip, 3)
    before = files()
    read_only(Path())
    assert "Permission denied" in cli(*RUN, status=2).err
    assert "3 complete" in cli("status", "--study", "study").out
    assert files() == before


def test_our_reading_of_the_tables_agrees_with_optunas():
    ours = scripted_study(lambda a, job: None if a.clip_ratio > 0.3 else a.gamma, 20).record.trials
    theirs = optuna.load_study(study_name="study", storage="sqlite:///studies.db").trials
    for trial, frozen in zip(ours, theirs, strict=True):
        assert trial.state == frozen.system_attrs["outcome"]["state"]
        assert trial.hyperparams == frozen.system_attrs["hyperparams"]
        assert list(trial.progress.curve) == [
            v for _, v in sorted(frozen.intermediate_values.items())
        ]

"""The coordinator dies, or has company, and nothing is lost."""

import json
import random
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import optuna
import psutil
import pytest
from helpers import WITH_TOYS, dashboard, eventually, started
from scripted import scripted_study, stored

import presets
from tuner import InputError
from tuner.study.results import FINISHED

DOOMED = Path(__file__).with_name("doomed.py")
AIM = ["run", "--env", "toys:Aim-v0", "--steps", "1000", "--workers", "2"]


def finished_seeds():
    """Each finished trial and run, by its clip ratio and seed."""
    with suppress(InputError, KeyError):  # there is no study yet
        record = stored()
        done = [(t, t.seeds[0], t.progress) for t in record.trials if t.state in FINISHED]
        done += [(record.trials[r.trial], r.seed, r) for r in record.runs.values()]
        return {f"{t.hyperparams['agent_kwargs']['clip_ratio']}:{s}": what for t, s, what in done}
    return {}


def test_twenty_kills_lose_and_repeat_nothing():
    command = [*AIM, "--study", "study", "--trials", "30", "--confirm-seeds", "6"]
    command += ["--test-seeds", "12", "--json"]
    draw, log = random.Random(0).randint, Path("starts.log")
    plan = [("_connect", draw(30, 45)), ("open_or_create", draw(8, 12))]
    plan += [("_search", draw(150, 500)) for _ in range(7)]
    plan += [(stage, draw(2, 9)) for stage in ["_confirm"] * 3 + ["_test"] * 3]
    plan += [("export_preset", moments) for moments in (3, 3, 4, 5, 6)]
    assert len(plan) == 20

    for function, moments in [*plan, ("nowhere", 1)]:
        before = finished_seeds()
        log.write_text("")
        # Workers share the pipes, which close only when all of them are gone too.
        done = subprocess.run(
            [sys.executable, DOOMED, function, str(moments), *command],
            capture_output=True,
            text=True,
            env=WITH_TOYS,
            timeout=60,
        )
        assert done.returncode == (0 if function == "nowhere" else -9), (function, done.stderr)
        assert finished_seeds().items() >= before.items()
        assert not before.keys() & set(log.read_text().split())
        assert "default" in presets.ppo_hyperparams

    result = json.loads(done.stdout)
    trials = optuna.load_study(study_name="study", storage="sqlite:///studies.db").trials
    assert len(trials) == 30 and {t.state.name for t in trials} == {"COMPLETE", "PRUNED"}
    assert presets.ppo_hyperparams["toys:Aim-v0"] == result["winner"]["hyperparams"]
    assert len(result["winner"]["test_returns"]) == 12 and len(stored().rounds) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a child with its parent")
def test_a_worker_that_is_stuck_in_native_code_dies_with_the_coordinator():
    (fault := Path("faults/freeze")).parent.mkdir()
    fault.touch()
    with started("run", "--env", "toys:Moody-v0", "--workers", 1) as process:
        eventually(lambda: not fault.exists())
        [worker] = psutil.Process(process.pid).children()
        process.kill()
        process.communicate(timeout=10)
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, 10)


def test_a_scheduler_signals_every_process_and_no_trial_fails():
    with started(*AIM, "--study", "study", "--env-arg", "pause=0.0001") as process:
        assert any(line.startswith("search 3/") for line in process.stderr)
        coordinator = psutil.Process(process.pid)
        for worker in coordinator.children():
            worker.terminate()
        assert any(line.startswith("search 5/") for line in process.stderr)
        coordinator.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == 130
    assert not {"failed", "running"} & {trial.state for trial in stored().trials}
    assert sorted(path.name for path in Path().iterdir()) == ["studies.db"]


def test_a_live_study_is_not_run_twice(cli, monkeypatch, tmp_path):
    command = [*AIM, "--env-arg", "pause=0.01"]
    with started(*command) as process:
        process.stderr.readline()
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path))  # as each Slurm job has its own
        assert "already running" in cli(*command, status=2).err


def test_eight_studies_share_a_new_file_and_folder_with_the_dashboard():
    command = [sys.executable, DOOMED, "nowhere", "1", *AIM, "--trials", "8", "--json", "--study"]
    with ExitStack() as stack:
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "env": WITH_TOYS}
        runs = [
            stack.enter_context(subprocess.Popen([*command, f"s{n}"], **options)) for n in range(8)
        ]
        eventually(lambda: Path("starts.log").exists())
        fetch = stack.enter_context(dashboard())
        while any(run.poll() is None for run in runs):
            for study in fetch("studies")["study_summaries"]:
                assert "trials" in fetch(f"studies/{study['study_id']}")
        assert [run.returncode for run in runs] == [0] * 8
        results = [json.load(run.stdout) for run in runs]
    assert Counter(result["preset"] for result in results)["toys:Aim-v0"] == 1
    for result in results:
        assert result["trials"]["complete"] + result["trials"]["pruned"] == 8
        assert presets.provenance["ppo"][result["preset"]]["study"] == result["study"]


def test_an_interrupt_that_a_library_swallows_still_stops_the_study():
    def careless(agent, job):
        with suppress(BaseException):
            signal.raise_signal(signal.SIGINT)
        return 1

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            scripted_study(careless, 5)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert {trial.state for trial in stored().trials} == {"waiting"}

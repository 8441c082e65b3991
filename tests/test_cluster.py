"""Studies on a Dask cluster whose workers come and go."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from dask_cluster import running_cluster
from helpers import WITH_TOYS, started, until_idle
from scripted import stored

import tuner
from tuner.training.job import Job
from tuner.workers import Finished, Reported, open_pool

pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def read_until(process, words):
    assert any(words in line for line in process.stderr)


def test_a_study_waits_for_workers_and_outlives_them(cluster):
    flags = ["--env=toys:Aim-v0", "--steps=3000", "--trials=14", "--study=study", "--json"]
    with started("run", *flags, "--cluster", cluster.address) as run:
        read_until(run, "Waiting for a worker")
        first = cluster.add_worker()
        read_until(run, "search 2/14")
        first.kill()
        read_until(run, "has left. The cluster has room for 0")
        cluster.add_worker(threads=2)
        read_until(run, "has joined. The cluster has room for 2")
        counts = json.loads(run.communicate()[0])["trials"]
    assert counts["complete"] + counts["pruned"] == 14 and counts["pruned"]
    assert counts["failed"] == counts["running"] == 0

    trial = stored().trials[2]  # it began on the worker that died
    again = tuner.train("toys:Aim-v0", preset=trial.hyperparams, seed=trial.seeds[0])
    assert tuple(again["curve"][: len(trial.progress.curve)]) == trial.progress.curve


def test_demonstrations_reach_the_workers(cluster):
    cluster.add_worker()
    tuner.train("toys:Aim-v0", steps=3000, out="expert")
    study = {"algo": "gail", "demos": "expert", "steps": 3000}
    tuner.tune(
        "toys:Aim-v0", trials=1, test_seeds=1, study="study", cluster=cluster.address, **study
    )
    trial = stored().trials[0]
    again = tuner.train("toys:Aim-v0", seed=trial.seeds[0], **study)
    assert tuple(again["curve"]) == trial.progress.curve


def test_a_job_moves_on_from_a_worker_that_leaves_and_a_policy_comes_back(cluster):
    first, news = cluster.add_worker(), []
    with open_pool(cluster.address, 9, news.append) as pool:
        pool.survey("toys:echo", None)
        ticket = pool.submit("toys:count", 100)
        assert pool.next_event() == Reported(ticket, 0)
        first.terminate()
        cluster.add_worker()
        *reports, last = until_idle(pool)
        assert reports[-100:] == [Reported(ticket, n) for n in range(100)]
        assert isinstance(last, Finished) and sum("has left" in line for line in news) == 1

        here = tuner.train("toys:Aim-v0", steps=1000, out="policy")
        job = Job("toys:Aim-v0", "ppo", here["hyperparams"], 0)
        pool.submit("tuner.training.loop:run", job)
        assert until_idle(pool)[-1].result.policy([100.2]) == tuner.load_policy("policy")([100.2])


def test_a_worker_without_the_environment_is_named_before_any_trial(cluster, cli):
    cluster.add_worker(env=os.environ)
    error = cli("run", "--env=toys:Aim-v0", "--cluster", cluster.address, status=2).err
    assert "The Dask worker tcp://127.0.0.1:" in error and "toys" in error
    assert not Path("studies.db").exists()


def test_another_version_is_refused_at_the_start_and_left_out_later(cluster):
    edited = shutil.copytree(Path(tuner.__file__).parent, cluster.folder / "edited" / "tuner")
    (edited / "patch.py").write_text("# an edit\n")
    path, news = os.pathsep.join([str(edited.parent), WITH_TOYS["PYTHONPATH"]]), []
    cluster.add_worker()
    with open_pool(cluster.address, 9, news.append) as pool:
        pool.survey("toys:echo", None)
        cluster.add_worker(env=WITH_TOYS | {"PYTHONPATH": path})
        while "cannot take part. It has tuner 0." not in news[-1]:
            assert pool.next_event(0.1) is None and pool.size == 1
    with (
        open_pool(cluster.address, 9, print) as pool,
        pytest.raises(tuner.InputError, match=r"cannot take part\. It has tuner 0\."),
    ):
        pool.survey("toys:echo", None)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_scheduler_stops_the_study_with_a_message(cluster, monkeypatch, fate):
    cluster.add_worker(threads=5)
    with open_pool(cluster.address, 9, print, room=lambda answer: answer) as pool:
        assert pool.survey("toys:echo", 3) == pool.size == 3
        for name in ("CONNECT_SECONDS", "ANSWER_SECONDS"):
            monkeypatch.setattr(f"tuner.workers.scheduler.{name}", 2)
        pool.submit("toys:count", 10**9)
        cluster.scheduler.send_signal(fate)
        with pytest.raises(tuner.InputError, match=r"is gone\. The same command resumes"):
            until_idle(pool)


@pytest.mark.parametrize("address", ["", "localhost", "http://127.0.0.1:8787", "inproc://1:2"])
def test_only_an_address_will_do(cli, address):
    assert "tcp://host:8786" in cli("run", "--env=Hopper-v4", f"--cluster={address}", status=2).err

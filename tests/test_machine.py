"""Containers' limits, read from trees laid out as the kernel's are."""

import os
from pathlib import Path

import pytest

from tuner import machine
from tuner.study.defining import define
from tuner.study.seating import default_workers
from tuner.training.job import Findings

VERSION_2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "cgroup/job/cpu.max": "250000 100000\n",
    "cgroup/job/memory.max": "1200000000\n",
    "cgroup/job/step/cpu.max": "max 100000\n",
    "cgroup/job/step/memory.max": "max\n",
}
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n",
    "cgroup/cpu,cpuacct/cpu.cfs_quota_us": "300000\n",
    "cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
    "cgroup/memory/memory.limit_in_bytes": "1200000000\n",
}


@pytest.fixture(params=[VERSION_1, VERSION_2], ids=["cgroup v1", "cgroup v2"])
def container(request, monkeypatch):
    for name, content in request.param.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    monkeypatch.setattr(machine, "PROC", Path("proc"))
    monkeypatch.setattr(machine, "CGROUPS", Path("cgroup"))


@pytest.mark.parametrize(("allowed", "usable"), [(64, 3), (2, 2)])
def test_cores_are_the_fewer_of_affinity_and_quota(container, monkeypatch, allowed, usable):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(allowed)))
    assert machine.usable_cores() == usable


@pytest.mark.parametrize(("algo", "workers"), [("ppo", 2), ("sac", 1)])
def test_workers_fit_into_memory(container, algo, workers):
    humanoid = Findings({}, 3084, machine.free_memory(), [], False)
    assert default_workers(define(["Humanoid-v4"], algo), [humanoid]) == workers

"""The cores and memory that this process may use, within a container's or a scheduler's limits."""

import math
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

PROC, CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
SEAT = "TUNER_SEAT"


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for group in _control_groups():
        match _words(group / "cpu.max", group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit():
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def total_memory() -> int:
    limits = [
        int(word)
        for group in _control_groups()
        for word in _words(group / "memory.max", group / "memory.limit_in_bytes")
        if word.isdigit()
    ]
    return min([int(psutil.virtual_memory().total), *limits])


def free_memory() -> int:
    return min(total_memory(), int(psutil.virtual_memory().available))


def seat() -> int | None:
    """This process's number among a study's workers on the machine, if it is one of them."""
    return int(os.environ[SEAT]) if SEAT in os.environ else None


def has_gpu_driver() -> bool:
    return Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi") is not None


def memory_kills() -> int:
    """How many processes the kernel has killed for lack of memory."""
    words = _words(PROC / "vmstat")
    return int(words[words.index("oom_kill") + 1]) if "oom_kill" in words else 0


def _control_groups() -> Iterator[Path]:
    """This process's, in either version, and those above them, whose limits bind it too."""
    for entry in _words(PROC / "self" / "cgroup"):
        controllers, _, path = entry.partition(":")[2].partition(":")
        own = Path(path.lstrip("/"))
        yield from (CGROUPS / controllers / group for group in (own, *own.parents))


def _words(*files: Path) -> list[str]:
    return [word for f in files if os.access(f, os.R_OK) for word in f.read_text().split()]

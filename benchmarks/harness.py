"""What the benchmarks share: timed processes on chosen cores, and Markdown tables. Linux only."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path


def python(*args: object, cores: int, folder: Path | None = None) -> tuple[str, float]:
    """Run Python on the first `cores` usable cores. Returns its stdout and its wall-clock time.

    With no folder it runs in an empty one, where no exported preset can change the work.
    """
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryDirectory() as empty:
        started = time.perf_counter()
        done = subprocess.run(
            ["taskset", "--cpu-list", ",".join(map(str, chosen)), sys.executable, *map(str, args)],
            cwd=folder or empty,
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout, seconds


def print_machine(*libraries: str) -> None:
    info = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(": ")[2] for line in info if line.startswith("model name"))
    versions = [f"{name} {version(name)}" for name in ("torch", "mujoco", "gymnasium", *libraries)]
    print(f"{next(names, platform.machine())}; {', '.join(versions)}\n")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints each row as soon as it is known."""
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()

"""What the benchmarks share: timed processes on chosen cores, and Markdown tables. Linux only."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, stdev

from presets.files import SHIPPED, path_of
from tuner.machine import usable_cores

TIMED_OUT = 124
ZOO = "from rl_zoo3.train import train; train()"


def python(
    *args: object, cores: int | None, folder: Path | None = None, stop: float | None = None
) -> tuple[str, float]:
    """Run Python on the first `cores` usable cores, or any. Returns its stdout and its seconds.

    With no folder it runs in an empty one, where no exported preset can change the work. After
    `stop` seconds it gets SIGTERM.
    """
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    limits = ["taskset", "--cpu-list", ",".join(map(str, chosen))]
    limits += ["timeout", str(stop)] if stop else []
    with tempfile.TemporaryDirectory() as empty:
        started = time.perf_counter()
        done = subprocess.run(
            [*limits, sys.executable, *map(str, args)],
            cwd=folder or empty,
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - started
    if done.returncode != (TIMED_OUT if stop else 0):
        sys.exit(done.stderr)
    return done.stdout, seconds


def side_by_side[T, R](work: Callable[[T], R], inputs: Iterable[T]) -> list[R]:
    """The processes that each call of `work` starts have one core, to themselves."""
    cores = iter(os.sched_getaffinity(0))

    def take_a_core() -> None:
        os.sched_setaffinity(0, [next(cores)])  # of this thread alone

    with ThreadPoolExecutor(usable_cores(), initializer=take_a_core) as pool:
        return list(pool.map(work, inputs))


def untuned(algo: str) -> Path:
    """The preset that a benchmark starts from, so that no environment's own changes the work."""
    return path_of(SHIPPED, algo, "default")


def train(
    algo: str, env: str, seed: int, *flags: str, cores: int | None = 1
) -> tuple[float, float]:
    """`tuner train` with the untuned preset, or that of `flags`. Gives its return and seconds."""
    preset = untuned(algo)
    command = ["-m", "tuner", "train", "--algo", algo, "--env", env, "--preset", preset, "--json"]
    output, seconds = python(*command, "--seed", seed, *flags, cores=cores)
    return json.loads(output)["return"], seconds


def returns(algo: str, env: str, seeds: Iterable[int], *flags: str) -> list[float]:
    return side_by_side(lambda seed: train(algo, env, seed, *flags)[0], seeds)


def zoo(algo: str, env: str, *flags: str) -> list[str]:
    """RL Zoo's training with its own preset and no evaluation. The steps go last."""
    quiet = ["--device=cpu", "--eval-freq=-1", "--verbose=0", "--seed=0"]
    return ["-c", ZOO, f"--algo={algo}", f"--env={env}", *quiet, *flags, "--n-timesteps"]


def extrapolated(
    command: Sequence[str], short_runs: tuple[int, int], steps: float, *, cores: int | None
) -> float:
    """The seconds for `steps`, from the difference between two runs. Start-up is not counted."""
    few, more = short_runs
    short, long = (python(*command, count, cores=cores)[1] for count in short_runs)
    return (long - short) * steps / (more - few)


def spread(returns: Sequence[float]) -> str:
    each = "; ".join(f"{value:,.0f}" for value in returns)
    return f"{fmean(returns):,.0f} ± {stdev(returns):,.0f} ({each})"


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

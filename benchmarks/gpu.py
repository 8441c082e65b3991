"""A GPU beside Stable-Baselines3 on the same GPU, and beside our own CPU path. Under 8 minutes."""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, median

import torch
from harness import print_machine, print_table, python
from libraries import run_peer, run_tuner
from throughput import SCRIPT
from workloads import WORKLOADS

from tuner.machine import usable_cores
from tuner.study.record import Record
from tuner.study.storage import Storage

ROWS = ["W1", "W2", "W3", "W4", "W5", "wide"]
STUDIES = {"ppo": (48, 200_000), "sac": (32, 25_000)}
"""Trials and their steps, on Hopper-v4."""
FULL_TRIALS, FULL_RERUNS, FULL_STEPS = 500, 37, 10**6


def throughput(name: str) -> list[str]:
    work = WORKLOADS[name]

    def ours(device: str) -> float:
        run_tuner(work._replace(steps=max(2 * work.rollout, 10)), 0, device)  # as the peer warms up
        runs = [run_tuner(work, seed, device) for seed in range(3 if device == "cuda" else 1)]
        return median(steps / seconds for steps, seconds, _ in runs)

    gpu, cpu = ours("cuda"), ours("cpu")
    steps, seconds, _ = run_peer("stable_baselines3", work, 0, "cuda")
    rates = (f"{rate:,.0f}" for rate in (gpu, cpu, steps / seconds))
    return [name, work.describe(), *rates, f"{gpu * seconds / steps:.1f}×"]


def peer_steps_per_second(algo: str) -> float:
    """Of one process on each core, all on the GPU, with the default preset's shape."""

    def rate(seed: int) -> float:
        output, _ = python(SCRIPT, "stable_baselines3", f"{algo}-default", seed, "cuda", cores=None)
        steps, seconds, _ = map(float, output.split()[-3:])
        return steps / seconds

    with ThreadPoolExecutor(usable_cores()) as pool:
        return sum(pool.map(rate, range(usable_cores())))


def studies(algo: str, devices: list[str]) -> Iterator[list[str]]:
    trials, steps = STUDIES[algo]
    for device in devices:
        flags = ["--env=Hopper-v4", f"--algo={algo}", f"--trials={trials}", f"--steps={steps}"]
        with tempfile.TemporaryDirectory() as name:
            command = ["-m", "tuner", "run", *flags, f"--device={device}"]
            _, seconds = python(*command, cores=None, folder=Path(name))
            with Storage(Path(name, "studies.db")).open() as database:
                record = Record.find(database, None)
        searched = [trial.progress for trial in record.trials]
        reruns = [run.progress for run in record.runs.values()]
        runs = searched + reruns
        # The time that full-length runs would take if they kept every core busy.
        full = FULL_TRIALS * fmean(p.training_seconds for p in searched)
        full += FULL_RERUNS * fmean(p.training_seconds for p in reruns)
        yield [
            f"{algo.upper()}, {trials} × {steps:,} steps",
            f"tuner, {device}",
            f"{fmean(p.device != 'cpu' for p in runs):.0%}",
            f"{seconds:.0f} s",
            f"{3600 * trials / seconds:,.0f}",
            f"{full * FULL_STEPS / steps / usable_cores() / 60:.0f} min",
        ]
    rate = peer_steps_per_second(algo)
    seconds = sum(p.steps for p in runs) / rate
    full = (FULL_TRIALS * fmean(p.steps for p in searched) / steps + FULL_RERUNS) * FULL_STEPS
    times = f"{seconds:.0f} s", f"{3600 * trials / seconds:,.0f}", f"{full / rate / 60:,.0f} min"
    yield ["the same steps", "Stable-Baselines3, cuda", "100%", *times]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", default=ROWS, choices=list(WORKLOADS))
    parser.add_argument("--studies", nargs="*", default=list(STUDIES), choices=list(STUDIES))
    parser.add_argument("--devices", nargs="+", default=["auto", "cpu"], help="For the studies.")
    args = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}; {usable_cores()} cores")
    print_machine("stable-baselines3")
    columns = ["tuner, cuda", "tuner, cpu", "Stable-Baselines3, cuda", "ratio"]
    print_table(["", "workload", *columns], map(throughput, args.rows))
    columns = ["runs on the GPU", "time", "trials an hour", "500 trials of 1M steps, estimated"]
    rows = (row for algo in args.studies for row in studies(algo, args.devices))
    print_table(["study", "", *columns], rows)

"""A GPU beside Stable-Baselines3 on the same GPU, and beside our own CPU path. Under 8 minutes."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import fmean, median

import torch
from harness import print_machine, print_table, python, untuned
from libraries import run_peer, run_tuner
from throughput import SCRIPT
from workloads import WORKLOADS

from tuner.machine import usable_cores
from tuner.study.record import Record
from tuner.study.storage import Storage
from tuner.training.job import Progress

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

    os.environ["OMP_NUM_THREADS"] = "1"  # or each would start a thread for every core
    with ThreadPoolExecutor(usable_cores()) as pool:
        return sum(pool.map(rate, range(usable_cores())))


def studies(algos: list[str], devices: list[str]) -> Iterator[list[str]]:
    """The last column is the time of a full study's runs, at this pace and on every core."""
    records = {}
    for algo, device in product(algos, devices):
        trials, steps = STUDIES[algo]
        flags = ["--env=Hopper-v4", f"--algo={algo}", f"--trials={trials}", f"--steps={steps}"]
        with tempfile.TemporaryDirectory() as name:
            command = ["-m", "tuner", "run", *flags, f"--preset={untuned(algo)}"]
            _, seconds = python(*command, f"--device={device}", cores=None, folder=Path(name))
            with Storage(Path(name, "studies.db")).open() as database:
                record = records[algo] = Record.find(database, None)
        on_gpu = fmean(run.device != "cpu" for run in runs_of(record))
        full = at_full_size(record, "training_seconds") / usable_cores()
        yield row(algo, f"tuner, {device}", on_gpu, seconds, full)
    for algo, record in records.items():  # on the steps of the last of those studies
        rate = peer_steps_per_second(algo)
        seconds = sum(run.steps for run in runs_of(record)) / rate
        yield row(algo, "Stable-Baselines3, cuda", 1, seconds, at_full_size(record, "steps") / rate)


def runs_of(record: Record) -> list[Progress]:
    return [each.progress for each in (*record.trials, *record.runs.values())]


def at_full_size(record: Record, cost: str) -> float:
    trial = fmean(getattr(each.progress, cost) for each in record.trials)
    rerun = fmean(getattr(each.progress, cost) for each in record.runs.values())
    return (FULL_TRIALS * trial + FULL_RERUNS * rerun) * FULL_STEPS / record.definition.steps


def row(algo: str, who: str, on_gpu: float, seconds: float, full_seconds: float) -> list[str]:
    trials, steps = STUDIES[algo]
    times = f"{seconds:.0f} s", f"{3600 * trials / seconds:,.0f}", f"{full_seconds / 60:,.0f} min"
    return [f"{algo.upper()}, {trials} × {steps:,} steps", who, f"{on_gpu:.0%}", *times]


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
    print_table(["study", "", *columns], studies(args.studies, args.devices))

"""The reports that one coordinator keeps up with, from simulated workers on a real Dask cluster."""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from statistics import quantiles
from unittest.mock import patch

from harness import print_machine, print_table
from simulated import Stamped

import tuner
from tuner.workers.cluster import ClusterPool

PROCESSES, SETTLING_SECONDS, WINDOW_SECONDS = 4, 40, 30
HERE = Path(__file__).resolve().parent
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@contextmanager
def cluster(workers: int, rate: float) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    worker = [
        "distributed.cli.dask_worker",
        address,
        "--no-nanny",
        f"--nthreads={workers // PROCESSES}",
    ]
    env = os.environ | {"REPORTS_A_SECOND": str(rate), "PYTHONPATH": str(HERE)}
    with ExitStack() as running:
        for command in [
            ["distributed.cli.dask_scheduler", f"--port={port}"],
            *[worker] * PROCESSES,
        ]:
            line = [sys.executable, "-m", *command, *LOOPBACK]
            process = running.enter_context(
                subprocess.Popen(line, env=env, stderr=subprocess.DEVNULL)
            )
            running.callback(process.kill)
        yield address


def measure(workers: int, rate: float) -> list[str]:
    lags, trials, cpu = [], [], []
    hear, submit = ClusterPool.next_event, ClusterPool.submit

    def heard(pool: ClusterPool, timeout: float) -> object:
        event = hear(pool, timeout)
        if (late := time.monotonic() - started - SETTLING_SECONDS) > 0:
            cpu.append(time.process_time())
            lags.extend([time.time() - event.sent] if isinstance(event, Stamped) else [])
        if late > WINDOW_SECONDS:
            raise KeyboardInterrupt
        return event

    def submitted(*arguments: object) -> int:
        trials.extend([None] if cpu else [])
        return submit(*arguments)

    with (
        cluster(workers, rate) as address,
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch("tuner.workers.scheduler.SERVE", "simulated:serve"),
        patch.multiple(ClusterPool, next_event=heard, submit=submitted),
        suppress(KeyboardInterrupt),
    ):
        started = time.monotonic()
        tuner.tune("Hopper-v4", trials=10**5, cluster=address, progress=False)
    percentiles = quantiles(lags, n=100)
    return [
        str(workers),
        f"{workers * rate:,.0f}",
        f"{len(lags) / WINDOW_SECONDS:,.0f}",
        f"{len(trials) / WINDOW_SECONDS:.1f}",
        f"{percentiles[49]:.2f} s; {percentiles[98]:.2f} s",
        f"{(cpu[-1] - cpu[0]) / WINDOW_SECONDS:.0%}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=256)
    parser.add_argument("--rates", type=float, nargs="+", default=[5, 20], help="Of each worker.")
    args = parser.parse_args()
    print_machine("distributed")
    headings = ["workers", "reports a second, offered", "handled", "trials a second"]
    rows = (measure(args.workers, rate) for rate in args.rates)
    print_table([*headings, "delay: median; 99%", "coordinator's share of a core"], rows)

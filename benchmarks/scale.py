"""A study of thousands of short trials: what grows as it goes, and how soon it can be read."""

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
from harness import print_machine, print_table, python, untuned

PARTS = 5


def parts(trials: int, env: str, steps: int, folder: Path) -> Iterator[list[str]]:
    command = ["run", f"--env={env}", f"--steps={steps}", f"--trials={trials}"]
    command.append(f"--preset={untuned('ppo')}")
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-m", "tuner", *command], cwd=folder, **pipes) as run:
        size, clock, cpu = trials // PARTS, time.perf_counter(), 0.0
        for done in range(size, trials + 1, size):
            next(line for line in run.stderr if line.startswith(f"search {done}/"))
            last, clock, cpu = (clock, cpu), time.perf_counter(), sum(run.cpu_times()[:2])
            workers = run.children()
            yield [
                f"{done:,}",
                f"{(clock - last[0]) / size:.3f} s",
                f"{(cpu - last[1]) / size:.3f} s",
                f"{run.memory_info().rss / 1e6:.0f} MB",
                f"{max(worker.memory_info().rss for worker in workers) / 1e6:.0f} MB",
                str(max(worker.num_fds() for worker in workers)),
                f"{time.time() - max(worker.create_time() for worker in workers):.0f} s",
            ]
        run.communicate()


def dashboard(trials: int, folder: Path) -> Iterator[list[str]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def fetch(after: int) -> str:
        started, url = time.perf_counter(), f"http://127.0.0.1:{port}/api/studies/1?after={after}"
        build_opener(ProxyHandler({})).open(url).read()
        return f"{time.perf_counter() - started:.1f} s"

    command = [sys.executable, "-m", "tuner", "dashboard", f"--port={port}"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            first = None
            while first is None and server.poll() is None:
                time.sleep(0.1)
                with suppress(OSError):
                    first = fetch(0)
            yield ["its first answer, asked for as it starts", first]
            for name, after in [("a page's own refresh", trials), ("reloading the page", 0)]:
                time.sleep(11)  # it reuses what it read for ten seconds
                yield [name, fetch(after)]
        finally:
            server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000)
    parser.add_argument("--env", default="Hopper-v4")
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()
    print_machine("optuna")
    with tempfile.TemporaryDirectory() as name:
        headings = ["trials", "time a trial", "coordinator's processor time a trial", "its memory"]
        rows = parts(args.trials, args.env, args.steps, Path(name))
        print_table([*headings, "a worker's memory", "its open files", "the youngest's age"], rows)
        print_table(
            ["command", "time"],
            (
                [
                    command,
                    f"{python('-m', 'tuner', command, cores=None, folder=Path(name))[1]:.1f} s",
                ]
                for command in ("status", "export", "report")
            ),
        )
        print_table(["dashboard", "time"], dashboard(args.trials, Path(name)))

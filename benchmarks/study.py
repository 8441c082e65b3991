"""A whole study on one worker and on two: overhead, scaling and memory."""

import argparse
import resource
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import print_machine, print_table, python, untuned

from tuner.study.record import Record
from tuner.study.storage import Storage


def rows(run_flags: list[str]) -> Iterator[list[str]]:
    paces = []
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as name:
            command = ["-m", "tuner", "run", *run_flags, "--workers", workers]
            command += ["--preset", untuned("ppo")]
            _, seconds = python(*command, cores=2, folder=Path(name))
            with Storage(Path(name, "studies.db")).open() as database:
                record = Record.find(database, None)
        jobs = [job.progress for job in (*record.trials, *record.runs.values())]
        steps = sum(job.steps for job in jobs)
        available = workers * seconds
        training = sum(job.training_seconds for job in jobs) / available
        in_jobs = sum(job.seconds for job in jobs) / available
        paces.append(steps / seconds)
        # The largest of all finished descendants so far, which is always a worker.
        megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        yield [
            str(workers),
            f"{steps / 1e6:.1f}M",
            f"{seconds:.0f} s",
            f"{paces[-1] / paces[0]:.2f}×",
            f"{in_jobs - training:.1%}",
            f"{1 - in_jobs:.1%}",
            f"{megabytes:.0f} MB",
        ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="HalfCheetah-v4")
    parser.add_argument("--trials", default="6")
    parser.add_argument("--steps", default="1000000")
    parser.add_argument("--confirm-seeds", default="2")
    parser.add_argument("--test-seeds", default="2")
    options = vars(parser.parse_args())
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    print_machine("optuna")
    headings = ["workers", "steps trained", "time", "steps per second, against one worker"]
    print_table([*headings, "evaluation", "bookkeeping and idle", "peak memory"], rows(flags))

"""Stands in for `tuner.workers.remote` on a Dask worker. It reports like training, at no cost."""

import os
import pickle
import random
import time
from dataclasses import dataclass

from distributed import get_worker

from tuner.training.job import CURVE_POINTS, Findings, Progress, Result
from tuner.workers import Finished, Reported
from tuner.workers.events import TOPIC

RUN_SECONDS = 60
"""About what 1M steps of PPO take."""


@dataclass(frozen=True)
class Stamped(Reported):
    sent: float


def serve(expected: object, study: str, seat: int, linger: float, order: bytes) -> None:
    worker, (_, [job], _) = get_worker(), pickle.loads(order)
    key = worker.get_current_task()

    def send(event: object) -> None:
        worker.log_event(TOPIC, (key, pickle.dumps(event)))

    if expected:
        return send(Finished(0, [Findings({}, 100, 10**12, [], False)]))
    steps, level = job.hyperparams["runner_kwargs"]["total_steps"], random.random()
    started, length = time.monotonic(), RUN_SECONDS * random.uniform(0.7, 1.3)
    while (task := worker.state.tasks.get(key)) and task.state != "cancelled":
        time.sleep(1 / float(os.environ["REPORTS_A_SECOND"]))
        share = min((seconds := time.monotonic() - started) / length, 1)
        curve = (level,) * int(share * CURVE_POINTS)
        progress = Progress(int(share * steps) + 1, curve, seconds, seconds)
        if share == 1:
            return send(Finished(0, [Result(progress, final_return=level)]))
        send(Stamped(0, [progress], time.time()))
    return None

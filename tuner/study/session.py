"""One `tuner run`: checking that it can work, taking the study, and running it to its export."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from typing import Any

import optuna

from tuner import library
from tuner.study import dashboard, resuming
from tuner.study.budget import Budget
from tuner.study.coordinator import Coordinator
from tuner.study.definition import Definition
from tuner.study.demos import StudyDemos
from tuner.study.dispatch import Watcher
from tuner.study.export import export_preset
from tuner.study.record import Record
from tuner.study.seating import default_workers, workers_that_fit
from tuner.study.status import describe
from tuner.study.storage import Disconnected, Storage, Unavailable
from tuner.training.job import Findings, Job
from tuner.workers import Pool, open_pool

PREFLIGHT = "tuner.training.preflight:check_all"
OUTAGE_SECONDS = 600
"""For which a study waits for a storage that has gone away."""


def run_study(
    storage: Storage,
    name: str,
    wanted: Definition,
    budget: Budget,
    templates: Sequence[Job],
    *,
    demos: Sequence[str | PathLike[str]],
    cluster: str | None,
    given: Collection[str],
    watcher: Watcher,
) -> dict[str, Any]:
    """Create or resume a study, finish it and export its winner. Returns its status.

    `templates` has a job for each environment, and `given` the optional arguments that were.
    """
    library.export_folder()
    storage.check_writable()
    shown = StudyDemos(storage, name, wanted, demos)
    room = None if "workers" in given else partial(workers_that_fit, wanted)
    with open_pool(cluster, budget.workers, watcher.say, room) as pool, _quiet_optuna():
        findings: list[Findings] = pool.survey(PREFLIGHT, list(templates), budget.seconds_left)
        templates = shown.collect(pool, templates, budget.seconds_left)
        found = {"traits": _traits(wanted.envs, findings), "demos": shown.identities}
        wanted = wanted.model_copy(update=found)

        def finish() -> Record:
            with storage.exclusively(name), storage.open(create=True) as database:
                record = Record.open_or_create(database, name, wanted)
                resuming.check_same_study(name, record.definition, wanted, given)
                shown.store(record)
                record.suspend_running_trials()  # those of a coordinator that was killed
                if cluster is None and "workers" not in given:
                    pool.size = default_workers(record.definition, findings)
                coordinator = Coordinator(record, budget, pool, templates, watcher)
                if not coordinator.is_finished():
                    resuming.check_same_software(name, record.definition, wanted)
                    coordinator.run()
                dashboard.publish(database, record)
                return record

        record = _despite_outages(finish, budget, pool, watcher)
    key, path = export_preset(record)
    return describe(record) | {"preset": key, "preset_file": str(path)}


def _despite_outages(
    finish: Callable[[], Record], budget: Budget, pool: Pool, watcher: Watcher
) -> Record:
    """There is no telling whether a lost write was kept, so the study resumes as after a crash."""
    deadline = time.monotonic()
    while True:
        try:
            return finish()
        except Disconnected:
            for ticket in pool.tickets:
                pool.cancel(ticket)
            watcher.say("The storage has gone away. Waiting for it to come back.")
            deadline = time.monotonic() + min(OUTAGE_SECONDS, budget.seconds_left)
        except Unavailable:
            if time.monotonic() >= deadline:
                raise
        time.sleep(1)


def _traits(envs: Sequence[str], findings: Sequence[Findings]) -> dict[str, str]:
    return {
        part if len(envs) == 1 else f"{env}'s {part}": value
        for env, found in zip(envs, findings, strict=True)
        for part, value in found.traits.items()
    }


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)

"""One `tuner run`: checking that it can work, taking the study, and running it to its export."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import optuna

from tuner import library, machine
from tuner.study import resuming
from tuner.study.budget import Budget
from tuner.study.coordinator import Coordinator
from tuner.study.definition import Definition
from tuner.study.dispatch import Watcher
from tuner.study.export import export_preset
from tuner.study.record import Record
from tuner.study.status import describe
from tuner.study.storage import Storage
from tuner.training.job import Findings, Job
from tuner.workers import Pool

PREFLIGHT = "tuner.training.preflight:check"
WORKER_BYTES = 500 * 10**6
"""With torch and its environments, but no experience."""


def run_study(
    storage: Storage,
    name: str,
    wanted: Definition,
    budget: Budget,
    templates: Sequence[Job],
    *,
    given: Collection[str],
    watcher: Watcher,
) -> dict[str, Any]:
    """Create or resume a study, finish it and export its winner. Returns its status.

    `templates` has a job for each environment, and `given` the optional arguments that were.
    """
    library.export_folder()
    storage.check_writable()
    with Pool(budget.workers) as pool, _quiet_optuna():
        findings: list[Findings] = [
            pool.call(PREFLIGHT, job, budget.seconds_left) for job in templates
        ]
        templates = [replace(job, device=findings[0].device) for job in templates]
        wanted = wanted.model_copy(update={"traits": _traits(wanted.envs, findings)})
        with storage.exclusively(name), storage.open(create=True) as database:
            record = Record.open_or_create(database, name, wanted)
            resuming.check_same_study(name, record.definition, wanted, given)
            record.suspend_running_trials()  # those of a coordinator that was killed
            if "workers" not in given:
                pool.size = min(budget.workers, workers_that_fit(record.definition, findings))
            budget = replace(budget, workers=pool.size)
            coordinator = Coordinator(record, budget, pool, templates, watcher)
            if not coordinator.is_finished():
                resuming.check_same_software(name, record.definition, wanted)
                coordinator.run()
    key, path = export_preset(record)
    return describe(record) | {"preset": key, "preset_file": str(path)}


def workers_that_fit(definition: Definition, findings: Sequence[Findings]) -> int:
    """In the free memory, if all train the space's largest trial."""
    baseline = definition.parsed_baseline()
    largest = baseline.with_values(definition.space.corners(baseline)[1] | definition.pins)
    transitions = (
        max(baseline.kept_transitions, largest.kept_transitions) * definition.seeds_per_trial
    )
    experience = transitions * sum(found.transition_bytes for found in findings)
    return max(1, machine.free_memory() // (WORKER_BYTES + experience))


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

"""Studies whose training is a formula, so that the right decisions are known."""

from collections import deque
from types import SimpleNamespace

from tuner.study.budget import Budget
from tuner.study.coordinator import Coordinator
from tuner.study.definition import Definition
from tuner.study.export import export_preset
from tuner.study.record import Record
from tuner.study.storage import Storage
from tuner.training.job import Job, Progress, Result
from tuner.workers import Finished, Reported


class ScriptedPool:
    """One worker, on which a job earns `score(agent_kwargs, job)`. None means that it diverges."""

    size = 1

    def __init__(self, score):
        self.score, self.jobs, self.events = score, [], deque()

    @property
    def busy(self):
        return int(bool(self.events))

    def submit(self, function, job):
        self.jobs.append(job)
        ticket, steps = len(self.jobs), job.hyperparams["runner_kwargs"]["total_steps"]
        value = self.score(SimpleNamespace(**job.hyperparams["agent_kwargs"]), job)
        if value is None:
            self.events.append(Finished(ticket, Result(Progress(), diverged="NaN")))
            return ticket
        curve = [Progress(steps * n // 10, (value,) * n, n, n) for n in (3, 6, 10)]
        self.events.extend(Reported(ticket, progress) for progress in curve)
        self.events.append(Finished(ticket, Result(curve[-1], final_return=value)))
        return ticket

    def cancel(self, ticket):
        self.events.clear()

    def next_event(self, timeout):
        return self.events.popleft()


def scripted_study(score, trials, name="study", *, steps=None, pins=None, gym_kwargs=None):
    """Runs and exports it. Returns its record, the jobs that it ran, and the exported key."""
    definition = Definition.create(
        "Toy-v0", "ppo", steps=steps, seed=0, pins=pins or {}, gym_kwargs=gym_kwargs or {}
    )
    pool, watcher = ScriptedPool(score), SimpleNamespace(show=lambda *args: None)
    with Storage("studies.db").open(create=True) as database:
        record = Record.open_or_create(database, name, definition)
        coordinator = Coordinator(
            record, Budget(trials, 3, 5, 1), pool, Job("Toy-v0", "ppo", {}, 0), watcher
        )
        if not coordinator.is_finished():
            coordinator.run()
        record = Record(database, name)
    return SimpleNamespace(record=record, jobs=pool.jobs, key=export_preset(record)[0])

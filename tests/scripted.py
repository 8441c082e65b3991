"""Studies whose training is a formula, so that the right decisions are known."""

from collections import deque
from types import SimpleNamespace

from tuner.config import model_for
from tuner.study.budget import Budget
from tuner.study.coordinator import Coordinator
from tuner.study.defining import define
from tuner.study.export import export_preset
from tuner.study.record import Record
from tuner.study.storage import Storage
from tuner.training.job import Job, Progress, Result
from tuner.workers import Failed, Finished, Reported


def a_second_a_tenth(hyperparams, job):
    return 1


class ScriptedPool:
    """Workers that take turns. A job earns `score(agent_kwargs, job)`.

    None means that it diverges, and text that it fails. Random actions earn nothing.
    """

    def __init__(self, score, size, pace):
        self.score, self.size, self.pace = score, size, pace
        self.jobs, self.events, self.idle_turns = [], {}, 0

    def call(self, function, job, timeout):
        return 0.0

    def submit(self, function, jobs, pause):
        self.jobs += jobs
        ticket, hyperparams = len(self.jobs), model_for(jobs[0].algo).parse(jobs[0].hyperparams)
        values = [self.score(hyperparams.agent_kwargs, job) for job in jobs]
        if None in values:
            events = [Finished(ticket, [Result(Progress(), diverged="NaN") for _ in jobs])]
        elif isinstance(values[0], str):
            events = [Failed(ticket, values[0])]
        else:
            steps, pace = hyperparams.runner_kwargs.total_steps, self.pace(hyperparams, jobs[0])
            curves = [
                [Progress(steps * n // 10, (value,) * n, n * pace, n * pace) for value in values]
                for n in (3, 6, 10)
            ]
            events = [Reported(ticket, parts) for parts in curves]
            events.append(Finished(ticket, [Result(p, None, p.curve[0]) for p in curves[-1]]))
        self.events[ticket] = deque(events)
        return ticket

    def cancel(self, ticket):
        del self.events[ticket]

    def next_event(self, timeout):
        self.idle_turns += len(self.events) < self.size
        ticket = next(iter(self.events))
        events = self.events.pop(ticket)
        if len(events) > 1:
            self.events[ticket] = events
        return events.popleft()


def scripted_study(
    score,
    trials,
    name="study",
    *,
    envs=("Toy-v0",),
    algo="ppo",
    workers=1,
    pace=a_second_a_tenth,
    **options,
):
    """Runs and exports it. Returns its record, its pool and jobs, its key, and its snapshots."""
    definition = define(envs, algo, **options)
    pool, shown = ScriptedPool(score, workers, pace), []
    watcher = SimpleNamespace(show=lambda snapshot, news: shown.append(snapshot))
    with Storage("studies.db").open(create=True) as database:
        record = Record.open_or_create(database, name, definition)
        record.suspend_running_trials()
        templates = [Job(env, algo, {}, 0) for env in envs]
        coordinator = Coordinator(record, Budget(trials, 3, 5, workers), pool, templates, watcher)
        if not coordinator.is_finished():
            coordinator.run()
        record = Record(database, name)
    key = export_preset(record)[0]
    return SimpleNamespace(record=record, pool=pool, jobs=pool.jobs, key=key, shown=shown)


def stored(name="study"):
    with Storage("studies.db").open() as database:
        return Record(database, name)


def values_of(name, trials):
    return [trial.hyperparams["agent_kwargs"][name] for trial in trials]


def clip(agent, job):
    return agent.clip_ratio

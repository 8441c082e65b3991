"""The second and third stages: chosen trials train again, on seeds that the search never used."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import product

from tuner.errors import InputError
from tuner.study import policies
from tuner.study.budget import Budget, rerun_seconds
from tuner.study.dispatch import Snapshot, jobs_for
from tuner.study.record import Record
from tuner.study.results import Run
from tuner.study.scoring import combined, score
from tuner.training.job import Job, Progress, Result
from tuner.workers import Failed

type RunKey = tuple[int, int]
"""A trial's number and a seed."""
ATTEMPTS = 3


class Reruns:
    """Hands out the runs that are neither stored nor under way, whichever stage asks."""

    def __init__(self, record: Record, templates: Sequence[Job]) -> None:
        self.record, self.templates = record, templates
        self.failures: defaultdict[RunKey, list[Failed]] = defaultdict(list)

    def is_open(self, key: RunKey) -> bool:
        run = self.record.runs.get(key)
        return (run is None or run.failed) and len(self.failures[key]) < ATTEMPTS

    def first_of(self, keys: Iterable[RunKey], running: Collection[Hashable]) -> "Rerun | None":
        return next((Rerun(self, k) for k in keys if self.is_open(k) and k not in running), None)

    def give_up(self, keys: Sequence[RunKey]) -> None:
        """Store those that kept failing as having no return, unless no run got through."""
        failed = [key for key in keys if key not in self.record.runs]
        if failed and len(failed) == len(keys):
            raise self.failures[failed[-1]][-1].as_error("Every run of the stage failed.\n")
        for key in failed:
            nothing: list[float | None] = [None] * len(self.templates)
            reason = self.failures[key][-1].reason
            self.record.add_run(Run(*key, None, Progress(), nothing, reason, failed=True))


class Rerun:
    def __init__(self, reruns: Reruns, key: RunKey) -> None:
        self._reruns, self._record, self._key = reruns, reruns.record, key
        trial, seed = self._record.trials[key[0]], key[1]
        self.key: Hashable = key
        self.name = f"{trial.name}, seed {seed}"
        self.jobs = jobs_for(reruns.templates, trial.hyperparams, [seed], final=True)
        self._progress = Progress()

    def on_progress(self, parts: list[Progress]) -> None:
        self._progress = combined(parts, self._record.scales)

    def on_result(self, results: list[Result]) -> str:
        self.on_progress([result.progress for result in results])
        if reason := results[0].diverged:
            return self.on_divergence(reason)
        returns = [result.final_return or 0.0 for result in results]
        value = score(returns, self._record.scales)
        if self._record.definition.stage_of(self._key[1]) == "test":
            policies.offer(self._record, self._key[0], self.jobs, results)
        self._record.add_run(Run(*self._key, value, self._progress, list(returns)))
        return f"{self.name}: {self._record.shown(value)}"

    def on_divergence(self, reason: str) -> str:
        self._record.add_run(Run(*self._key, None, self._progress, [None] * len(self.jobs), reason))
        return f"{self.name} diverged: {reason}"

    def on_failure(self, failure: Failed) -> None:
        self._reruns.failures[self._key].append(failure)


class Retraining:
    """Every trial on every seed."""

    def __init__(
        self,
        name: str,
        reruns: Reruns,
        budget: Budget,
        trials: Sequence[int],
        seeds: Sequence[int],
        likely_next: Callable[[], list[RunKey]] = list,
        seconds_after: float = 0.0,
    ) -> None:
        """`likely_next` gives runs for spare workers. `seconds_after` is for the next stage."""
        self._name, self._reruns, self._budget = name, reruns, budget
        self._likely_next, self._seconds_after = likely_next, seconds_after
        record = reruns.record
        self._seconds = {number: rerun_seconds(record, record.trials[number]) for number in trials}
        # The longest go first, so that the workers finish together.
        self.keys = sorted(product(self._seconds, seeds), key=lambda key: -self._seconds[key[0]])

    def is_over(self) -> bool:
        if not any(map(self._reruns.is_open, self.keys)):
            return True
        if self._budget.seconds_left <= 0:
            raise InputError(
                f"The timeout came before the {self._name} stage could finish. Run the same "
                "command to finish it."
            )
        return False

    def wants(self, key: Hashable) -> bool:
        return key in self.keys or key in self._likely_next()

    def next_task(self, running: Collection[Hashable]) -> Rerun | None:
        return self._reruns.first_of([*self.keys, *self._likely_next()], running)

    def think_ahead(self) -> None:
        """All of its runs are known from the start."""

    def snapshot(self, shares: Mapping[Hashable, float]) -> Snapshot:
        left = [key for key in self.keys if self._reruns.is_open(key)]
        seconds = [self._seconds[key[0]] * (1 - shares.get(key, 0)) for key in left]
        seconds_left = self._budget.wall_seconds(seconds) + self._seconds_after
        return Snapshot(self._name, len(self.keys) - len(left), len(self.keys), None, seconds_left)

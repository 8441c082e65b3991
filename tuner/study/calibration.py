"""Before a search on several environments: finding the scale of each one's returns."""

from collections.abc import Collection, Hashable, Mapping, Sequence

from tuner.errors import TrainingError
from tuner.study.budget import Budget
from tuner.study.dispatch import Snapshot, jobs_for
from tuner.study.record import Record
from tuner.study.results import Scale
from tuner.study.retraining import ATTEMPTS
from tuner.training.job import Job, Progress, Result
from tuner.workers import Failed


class Calibration:
    """The baseline trains once on each environment that has no scale yet."""

    def __init__(
        self, record: Record, budget: Budget, random_returns: Sequence[tuple[Job, float]]
    ) -> None:
        self._record, self._budget = record, budget
        self._tasks = [_Measuring(record, *pair) for pair in random_returns]

    def is_over(self) -> bool:
        if self._budget.seconds_left <= 0:
            raise self._budget.too_short(self._record)
        return not self._left()

    def wants(self, key: Hashable) -> bool:
        return False

    def next_task(self, running: Collection[Hashable]) -> "_Measuring | None":
        return next((task for task in self._left() if task.key not in running), None)

    def think_ahead(self) -> None:
        """All of its runs are known from the start."""

    def snapshot(self, shares: Mapping[Hashable, float]) -> Snapshot:
        total = len(self._record.definition.envs)
        return Snapshot("calibrate", total - len(self._left()), total, None, None)

    def _left(self) -> list["_Measuring"]:
        return [task for task in self._tasks if task.key not in self._record.scale_by_env]


class _Measuring:
    def __init__(self, record: Record, template: Job, random_return: float) -> None:
        self._record, self._env, self._random_return = record, template.env, random_return
        self._failures = 0
        self.key: Hashable = template.env
        self.name = f"the baseline on {template.env}"
        seeds = record.definition.seeds("search", 1)
        self.jobs = jobs_for([template], record.definition.baseline, seeds, final=True)

    def on_progress(self, parts: list[Progress]) -> None:
        """Only the final return counts."""

    def on_result(self, results: list[Result]) -> str:
        if (value := results[0].final_return) is None:
            return self.on_divergence(str(results[0].diverged))
        self._record.set_scale(self._env, Scale(self._random_return, value))
        return f"{self.name}: {value:,.1f}, against {self._random_return:,.1f} at random"

    def on_divergence(self, reason: str) -> str:
        raise TrainingError(
            f"Scores are measured against {self.name}, which diverged: {reason.rstrip('.')}. "
            "Start from another with --preset or --set."
        )

    def on_failure(self, failure: Failed) -> None:
        self._failures += 1
        if self._failures == ATTEMPTS:
            raise failure.as_error(f"The study stopped, because {self.name} kept failing.\n")

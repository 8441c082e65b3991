"""A study's state and result, as the document that `tuner status --json` prints."""

from collections import Counter
from typing import Any

from tuner.study.record import Record
from tuner.study.results import Run, Trial
from tuner.study.selection import LEADERS, best_trials


def describe(record: Record) -> dict[str, Any]:
    """`winner`, `baseline` and `interval` are None until a test has finished."""
    definition, verdict = record.definition, record.verdict
    counts = Counter(trial.state for trial in record.trials)
    trainings: list[Trial | Run] = [*record.trials, *record.runs.values()]
    status: dict[str, Any] = {
        "study": record.name,
        "env": definition.env,
        "envs": definition.envs,
        "algo": definition.algo,
        "steps": definition.steps,
        "demos": definition.demos,
        "stage": _stage(record),
        "trials": {s: counts[s] for s in ("complete", "pruned", "diverged", "failed", "running")},
        "seconds": sum(each.progress.seconds for each in trainings),
        "leaders": [
            {"trial": trial.number, "search_score": trial.score, "is_baseline": trial.is_baseline}
            for trial in _leaders(record)
        ],
        "winner": None,
        "baseline": None,
        "test_seeds": None,
        "interval": None,
    }
    if verdict is None or verdict.winner is None:
        return status

    def contender(trial: Trial) -> dict[str, Any]:
        confirmed = verdict.confirm_seeds if len(verdict.candidates) > 1 else []
        return {
            "trial": trial.number,
            "search_score": trial.score if trial.state == "complete" else None,
            "confirm_returns": record.returns(trial.number, confirmed),
            "test_returns": record.returns(trial.number, verdict.test_seeds),
            "test_returns_by_env": {
                env: [record.runs[trial.number, s].env_returns[index] for s in verdict.test_seeds]
                for index, env in enumerate(definition.envs)
            },
            "hyperparams": trial.hyperparams,
        }

    winner = record.trials[verdict.winner]
    edges = definition.space.edges(
        definition.parse(winner.hyperparams), definition.parsed_baseline()
    )
    return status | {
        "winner": contender(winner) | {"edges": edges},
        "baseline": contender(record.trials[verdict.candidates[0]]),
        "test_seeds": verdict.test_seeds,
        "interval": verdict.interval and list(verdict.interval),
    }


def _leaders(record: Record) -> list[Trial]:
    """The best trials so far, and the baseline wherever it ranks."""
    ranked = best_trials(record.trials, len(record.trials))
    return [trial for rank, trial in enumerate(ranked) if rank < LEADERS or trial.is_baseline]


def _stage(record: Record) -> str:
    latest = record.rounds[-1] if record.rounds else None
    searching = any(trial.state == "running" for trial in record.trials)
    if latest is None or searching or latest.searched != record.finished_count:
        return "search"
    if latest.finished:
        return "finished"
    return "confirm" if latest.winner is None else "test"

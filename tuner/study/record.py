"""A study as it is stored. Everything is read once, and every change is written through.

The Optuna study holds the search trials alone, laid out for people to read in optuna-dashboard.
The definition, scales, rounds and runs are its user attributes: the dashboard's rename would drop
system attributes.
"""

import json
from dataclasses import asdict
from typing import Any, Self

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.storages import RDBStorage
from optuna.study import StudyDirection
from optuna.trial import TrialState, create_trial
from pydantic import TypeAdapter, ValidationError

from search_spaces.dimensions import Dimension, Log, Options
from tuner.errors import InputError, did_you_mean, unknown_version
from tuner.study.definition import FORMAT_VERSION, Definition
from tuner.study.results import FINISHED, Round, Run, Scale, State, Trial
from tuner.study.shelf import Shelf
from tuner.study.tables import StoredTrial, read_trials
from tuner.training.job import CURVE_POINTS, Progress

DEFINITION, ROUNDS, SCALES = "tuner:definition", "tuner:rounds", "tuner:scales"
RUN, POINT = "tuner:run:", "tuner:point"
_STATES: dict[State, TrialState] = {
    "waiting": TrialState.WAITING,
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "diverged": TrialState.PRUNED,  # FAIL is kept for errors
    "failed": TrialState.FAIL,
}


class Record:
    def __init__(self, database: RDBStorage, name: str) -> None:
        self.name, self._database = name, database
        self._id = database.get_study_id_from_name(name)
        stored = database.get_study_user_attrs(self._id)
        runs = [value for key, value in stored.items() if key.startswith(RUN)]
        trials = read_trials(database, self._id)
        self._trial_ids = [trial.id for trial in trials]
        try:
            if (version := stored[DEFINITION]["format_version"]) != FORMAT_VERSION:
                raise unknown_version(f"The study {name}", version, FORMAT_VERSION)
            self.definition = Definition.model_validate(stored[DEFINITION])
            self.shelf = Shelf(database.engine, self.definition.id)
            self.trials = [_read_trial(trial) for trial in trials]
            self.scale_by_env = {env: Scale(*s) for env, s in stored.get(SCALES, {}).items()}
            self.rounds = TypeAdapter(list[Round]).validate_python(stored.get(ROUNDS, []))
            self.runs = {(r.trial, r.seed): r for r in TypeAdapter(list[Run]).validate_python(runs)}
        except (KeyError, TypeError, ValidationError):
            raise InputError(
                f"The study {name} is damaged: its attributes are not as tuner wrote them."
            ) from None

    @staticmethod
    def names(database: RDBStorage) -> list[str]:
        """The studies that tuner made."""
        return [s.study_name for s in database.get_all_studies() if DEFINITION in s.user_attrs]

    @classmethod
    def find(cls, database: RDBStorage, name: str | None) -> Self:
        """The study of that name, or the only one."""
        names = cls.names(database)
        if not names:
            raise InputError("The storage holds no study that tuner made. `tuner run` starts one.")
        if name is None and len(names) > 1:
            raise InputError(
                f"There are several studies. Pick one with --study: {', '.join(names)}."
            )
        if name is not None and name not in names:
            raise InputError(f"There is no study {name!r}. {did_you_mean(name, names)}")
        return cls(database, name or names[0])

    @classmethod
    def open_or_create(cls, database: RDBStorage, name: str, definition: Definition) -> Self:
        """The stored study of that name. One with no finished trial yet is defined anew."""
        if name in cls.names(database):
            record = cls(database, name)
            if record.finished_count or record.definition.is_like(definition):
                return record
            database.delete_study(record._id)
        elif name in (study.study_name for study in database.get_all_studies()):
            study_id = database.get_study_id_from_name(name)
            if database.get_n_trials(study_id) or database.get_study_user_attrs(study_id):
                raise InputError(f"Another program made the study {name}. Use --study NEW.")
            database.delete_study(study_id)  # its creation was cut short

        study_id = database.create_new_study([StudyDirection.MAXIMIZE], name)
        database.set_study_user_attr(study_id, DEFINITION, definition.model_dump())
        for key in ("env", "algo", "steps", "pins", "gym_kwargs", "wrappers"):
            database.set_study_user_attr(study_id, key, getattr(definition, key))
        return cls(database, name)

    @property
    def finished_count(self) -> int:
        return sum(trial.state in FINISHED for trial in self.trials)

    @property
    def baseline(self) -> Trial | None:
        """Trial 0, unless an error ended that one and the baseline was tried again."""
        return next((trial for trial in reversed(self.trials) if trial.is_baseline), None)

    @property
    def scales(self) -> list[Scale]:
        """In the order of the environments. A study on one has none."""
        return [self.scale_by_env[env] for env in self.definition.envs if self.scale_by_env]

    @property
    def verdict(self) -> Round | None:
        """The latest round that was finished."""
        return next((r for r in reversed(self.rounds) if r.finished), None)

    def shown(self, score: float) -> str:
        return f"{score:.3f}" if self.scale_by_env else f"{score:,.1f}"

    def returns(self, trial: int, seeds: list[int]) -> list[float | None]:
        return [self.runs[trial, seed].final_return for seed in seeds]

    def add_trial(self, trial: Trial, values: dict[str, Any]) -> None:
        """`values` are those of its hyperparameters that are dimensions of the space."""
        dimensions = self.definition.space.dimensions
        template = create_trial(
            state=TrialState.WAITING,
            params={name: _label(value) for name, value in values.items()},
            distributions={name: _distribution(dimensions[name]) for name in values},
            user_attrs={
                "seed": trial.seeds[0],
                **({"seeds": trial.seeds} if len(trial.seeds) > 1 else {}),
                "baseline": trial.is_baseline,
            },
            system_attrs={POINT: trial.point, "hyperparams": trial.hyperparams},
        )
        self._trial_ids.append(self._database.create_new_trial(self._id, template))
        self.trials.append(trial)

    def set_progress(self, trial: Trial, progress: Progress) -> None:
        for index in range(len(trial.progress.curve), len(progress.curve)):
            step = (index + 1) * self.definition.steps // CURVE_POINTS
            self._database.set_trial_intermediate_value(
                self._trial_ids[trial.number], step, progress.curve[index]
            )
        trial.progress = progress

    def set_state(self, trial: Trial, state: State, reason: str | None = None) -> None:
        trial_id, progress = self._trial_ids[trial.number], trial.progress
        if state in ("waiting", "running"):
            trial.progress = Progress()
        else:
            cost = {name: value for name, value in asdict(progress).items() if name != "curve"}
            outcome = {"state": state, "reason": reason, "cost": cost}
            self._database.set_trial_user_attr(trial_id, "seconds", round(progress.seconds, 2))
            if reason:
                self._database.set_trial_user_attr(trial_id, "reason", f"{state}: {reason}")
            self._database.set_trial_system_attr(trial_id, "outcome", outcome)
            trial.reason = reason
        self._write_state(trial, state)

    def suspend_running_trials(self) -> None:
        """They run again later under the same number and seeds, so they leave no gap."""
        # The storage is asked, since an interruption may have come between a write and its echo.
        for stored in read_trials(self._database, self._id):
            if stored.state is TrialState.RUNNING and POINT in stored.attrs:
                trial = self.trials[stored.number] = _read_trial(stored)
                self._write_state(trial, stored.attrs.get("outcome", {}).get("state", "waiting"))

    def set_scale(self, env: str, scale: Scale) -> None:
        self.scale_by_env[env] = scale
        self._database.set_study_user_attr(self._id, SCALES, self.scale_by_env)

    def add_run(self, run: Run) -> None:
        self._database.set_study_user_attr(self._id, f"{RUN}{run.trial}:{run.seed}", asdict(run))
        self.runs[run.trial, run.seed] = run

    def save_rounds(self) -> None:
        self._database.set_study_user_attr(self._id, ROUNDS, [asdict(r) for r in self.rounds])

    def _write_state(self, trial: Trial, state: State) -> None:
        scored = state in ("complete", "pruned") and trial.progress.curve
        values = [trial.score] if scored else None
        self._database.set_trial_state_values(self._trial_ids[trial.number], _STATES[state], values)
        trial.state = state


def _read_trial(stored: StoredTrial) -> Trial:
    attrs = stored.attrs
    if POINT not in attrs:
        return Trial(stored.number, {}, [], {}, state="foreign")
    outcome = attrs.get("outcome", {})
    state = next(name for name, theirs in _STATES.items() if theirs == stored.state)
    if state == "pruned" and outcome.get("state") == "diverged":
        state = "diverged"
    curve = tuple(value for _, value in sorted(stored.intermediate_values.items()))
    progress = Progress(curve=curve, **outcome.get("cost", {}))
    seeds = attrs.get("seeds", [attrs["seed"]])
    start = stored.number, attrs["hyperparams"], seeds, attrs[POINT], attrs["baseline"]
    return Trial(*start, state, progress, outcome.get("reason"), stored.span)


def _label(value: Any) -> Any:
    """Optuna's parameters are scalars, so a list is shown as `--set` would take it."""
    return json.dumps(value) if isinstance(value, list) else value


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Options):
        return CategoricalDistribution([_label(option) for option in dimension.options])
    return FloatDistribution(dimension.low, dimension.high, log=isinstance(dimension, Log))

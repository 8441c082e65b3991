"""A study as it is stored. Everything is read once, and every change is written through.

The Optuna study holds the search trials alone, laid out for people to read in optuna-dashboard.
The definition, rounds and runs are its user attributes: the dashboard's rename would drop system
attributes.
"""

import json
from dataclasses import asdict
from typing import Any, Self

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.storages import BaseStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState, create_trial
from pydantic import TypeAdapter

from search_spaces.dimensions import Dimension, Log, Options
from tuner.errors import InputError, did_you_mean
from tuner.study.definition import FORMAT_VERSION, Definition
from tuner.study.results import FINISHED, Round, Run, State, Trial
from tuner.training.job import CURVE_POINTS, Progress

DEFINITION, ROUNDS, RUN, POINT = "tuner:definition", "tuner:rounds", "tuner:run:", "tuner:point"
_STATES: dict[State, TrialState] = {
    "waiting": TrialState.WAITING,
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "diverged": TrialState.PRUNED,  # FAIL is kept for errors
    "failed": TrialState.FAIL,
}


class Record:
    def __init__(self, database: BaseStorage, name: str) -> None:
        self.name, self._database = name, database
        self._id = database.get_study_id_from_name(name)
        stored = database.get_study_user_attrs(self._id)
        if (version := stored[DEFINITION]["format_version"]) != FORMAT_VERSION:
            raise InputError(
                f"The study {name} has format version {version!r}, and this tuner reads version "
                f"{FORMAT_VERSION}. Upgrade tuner."
            )
        self.definition = Definition.model_validate(stored[DEFINITION])
        self.trials = [_read_trial(t) for t in database.get_all_trials(self._id, deepcopy=False)]
        self.rounds = TypeAdapter(list[Round]).validate_python(stored.get(ROUNDS, []))
        runs = [value for key, value in stored.items() if key.startswith(RUN)]
        self.runs = {(r.trial, r.seed): r for r in TypeAdapter(list[Run]).validate_python(runs)}

    @staticmethod
    def names(database: BaseStorage) -> list[str]:
        """The studies that tuner made."""
        return [s.study_name for s in database.get_all_studies() if DEFINITION in s.user_attrs]

    @classmethod
    def find(cls, database: BaseStorage, name: str | None) -> Self:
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
    def open_or_create(cls, database: BaseStorage, name: str, definition: Definition) -> Self:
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
        return next((t for t in self.trials if t.is_baseline and t.state != "failed"), None)

    @property
    def verdict(self) -> Round | None:
        """The latest round that was finished."""
        return next((r for r in reversed(self.rounds) if r.finished), None)

    def returns(self, trial: int, seeds: list[int]) -> list[float | None]:
        return [self.runs[trial, seed].final_return for seed in seeds]

    def add_trial(self, trial: Trial, values: dict[str, Any]) -> None:
        """`values` are those of its hyperparameters that are dimensions of the space."""
        dimensions = self.definition.space.dimensions
        template = create_trial(
            state=TrialState.RUNNING,
            params={name: _label(value) for name, value in values.items()},
            distributions={name: _distribution(dimensions[name]) for name in values},
            user_attrs={
                "seed": trial.seed,
                "baseline": trial.is_baseline,
                "hyperparams": trial.hyperparams,
            },
            system_attrs={POINT: trial.point},
        )
        self._database.create_new_trial(self._id, template)
        self.trials.append(trial)

    def set_progress(self, trial: Trial, progress: Progress) -> None:
        for index in range(len(trial.progress.curve), len(progress.curve)):
            step = (index + 1) * self.definition.steps // CURVE_POINTS
            self._database.set_trial_intermediate_value(
                self._trial_id(trial), step, progress.curve[index]
            )
        trial.progress = progress

    def set_state(self, trial: Trial, state: State, reason: str | None = None) -> None:
        trial_id, progress = self._trial_id(trial), trial.progress
        if state in ("waiting", "running"):
            trial.progress = Progress()
        else:
            cost = {name: value for name, value in asdict(progress).items() if name != "curve"}
            outcome = {"state": state, "reason": reason, "cost": cost}
            self._database.set_trial_user_attr(trial_id, "outcome", outcome)
        values = [trial.score] if state in ("complete", "pruned") else None
        self._database.set_trial_state_values(trial_id, _STATES[state], values)
        trial.state = state

    def suspend_running_trials(self) -> None:
        """They run again later under the same number and seed, so they leave no gap."""
        # The storage is asked, since an interruption may have come between a write and its echo.
        for stored in self._database.get_all_trials(self._id, states=[TrialState.RUNNING]):
            self._database.set_trial_state_values(self._trial_id(stored), TrialState.WAITING)
        for trial in self.trials:
            if trial.state == "running":
                trial.state = "waiting"

    def add_run(self, run: Run) -> None:
        self._database.set_study_user_attr(self._id, f"{RUN}{run.trial}:{run.seed}", asdict(run))
        self.runs[run.trial, run.seed] = run

    def save_rounds(self) -> None:
        self._database.set_study_user_attr(self._id, ROUNDS, [asdict(r) for r in self.rounds])

    def _trial_id(self, trial: Trial | FrozenTrial) -> int:
        return self._database.get_trial_id_from_study_id_trial_number(self._id, trial.number)


def _read_trial(stored: FrozenTrial) -> Trial:
    if POINT not in stored.system_attrs:
        return Trial(stored.number, {}, 0, None, state="foreign")
    attrs = stored.user_attrs
    outcome = attrs.get("outcome", {})
    state = next(name for name, theirs in _STATES.items() if theirs == stored.state)
    if state == "pruned" and outcome.get("state") == "diverged":
        state = "diverged"
    curve = tuple(value for _, value in sorted(stored.intermediate_values.items()))
    progress = Progress(curve=curve, **outcome.get("cost", {}))
    point = stored.system_attrs[POINT]
    return Trial(
        stored.number,
        attrs["hyperparams"],
        attrs["seed"],
        point,
        attrs["baseline"],
        state,
        progress,
    )


def _label(value: Any) -> Any:
    """Optuna's parameters are scalars, so a list is shown as `--set` would take it."""
    return json.dumps(value) if isinstance(value, list) else value


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Options):
        return CategoricalDistribution([_label(option) for option in dimension.options])
    return FloatDistribution(dimension.low, dimension.high, log=isinstance(dimension, Log))

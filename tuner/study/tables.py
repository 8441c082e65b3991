"""Reading a study's trials straight from Optuna's tables.

Optuna's own way builds an object for every parameter, and takes ten times as long.
"""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from optuna.storages import RDBStorage
from optuna.trial import TrialState
from sqlalchemy import DateTime, Select, column, select, table

_TIMES = [column(f"datetime_{moment}", DateTime) for moment in ("start", "complete")]
_TRIALS = table("trials", *map(column, ("trial_id", "number", "study_id", "state")), *_TIMES)


@dataclass
class StoredTrial:
    id: int
    number: int
    state: TrialState
    span: tuple[float, float] | None
    attrs: dict[str, Any] = field(default_factory=dict)
    """The user's and the system's."""
    intermediate_values: dict[int, float] = field(default_factory=dict)


def read_trials(database: RDBStorage, study_id: int) -> list[StoredTrial]:
    """In order. States are read first, so a trial that has ended has all that it ended with."""
    ours = _TRIALS.c.study_id == study_id

    def rows_of(name: str, *columns: str) -> Select[Any, Any, Any]:
        child = table(name, *map(column, ("trial_id", *columns)))
        return select(child).join(_TRIALS, _TRIALS.c.trial_id == child.c.trial_id).where(ours)

    with database.engine.connect() as connection:
        rows = connection.execute(select(_TRIALS).where(ours).order_by(_TRIALS.c.number))
        trials = {
            id_: StoredTrial(id_, number, TrialState[state], _span(start, end))
            for id_, number, _, state, start, end in rows
        }
        for name in ("trial_user_attributes", "trial_system_attributes"):
            for id_, key, text in connection.execute(rows_of(name, "key", "value_json")):
                if id_ in trials:
                    trials[id_].attrs[key] = json.loads(text)
        curves = rows_of("trial_intermediate_values", "step", "intermediate_value")
        for id_, step, value in connection.execute(curves):
            if id_ in trials:
                trials[id_].intermediate_values[step] = value
    return list(trials.values())


def _span(start: datetime | None, end: datetime | None) -> tuple[float, float] | None:
    return (start.timestamp(), end.timestamp()) if start and end else None

"""Results as text, from the documents that `--json` prints."""

import json
from typing import Any

from rich.console import Console
from rich.table import Table

from tuner.config import title_of
from tuner.study import verdict
from tuner.study.results import FINISHED
from tuner.terminal.progress import duration

_CONTENDERS = ("winner", "baseline")


def study(status: dict[str, Any]) -> str:
    time = f"Time: {duration(status['seconds'])}, summed over the workers"
    blocks = [f"{verdict.heading(status)}\n{time}", *verdict.standings(status)]
    blocks += [*verdict.result(status), *verdict.changes(status)]
    return "\n\n".join(block if isinstance(block, str) else _table(*block) for block in blocks)


def studies(statuses: list[dict[str, Any]]) -> str:
    rows = [
        [
            status["study"],
            status["env"],
            f"{status['steps']:,}",
            str(finished_trials(status)),
            status["stage"],
            *(
                verdict.spread(status[who]["test_returns"], verdict.digits_for(status))[0]
                for who in _CONTENDERS
                if status[who]
            ),
        ]
        for status in statuses
    ]
    return _table(["study", "env", "steps", "trials", "stage", *_CONTENDERS], rows)


def exported(algo: str, key: str, file: str) -> str:
    return (
        f"Exported to {file}\n\n"
        f"    from presets import {algo}_hyperparams\n"
        f"    hp = {algo}_hyperparams[{json.dumps(key, ensure_ascii=False)}]"
    )


def imported(presets: list[dict[str, Any]]) -> str:
    """The values too, if there is only one."""
    blocks = [
        "\n".join(
            [f"{title_of(each['algo'])} on {each['env']}", *(f"  {n}" for n in each["notes"])]
        )
        for each in presets
    ]
    if len(presets) == 1:
        values = verdict.shown(presets[0]["hyperparams"])
        blocks.append(_table(["hyperparameter", "value"], [list(row) for row in values.items()]))
    return "\n\n".join(blocks)


def finished_trials(status: dict[str, Any]) -> int:
    return sum(status["trials"][state] for state in FINISHED)


def _table(headings: list[str], rows: list[list[str]]) -> str:
    table = Table(*headings, box=None, padding=(0, 2), pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(width=400, color_system=None, markup=False, emoji=False)
    with console.capture() as capture:
        console.print(table)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())

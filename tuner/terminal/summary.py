"""Results as text, from the documents that `--json` prints."""

import json
from statistics import fmean, stdev
from typing import Any

from rich.console import Console
from rich.table import Table


def study(status: dict[str, Any]) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in status["trials"].items() if count)
    lines = [
        f"{status['study']}: {status['algo'].upper()} on {status['env']}, "
        f"{status['steps']:,} steps a trial",
        f"Trials: {counts or 'none yet'}",
    ]
    if status["stage"] != "finished":
        lines.append(f"Stage: {status['stage']}, not finished")
    winner, baseline = status["winner"], status["baseline"]
    if winner is None:
        return "\n".join(lines)

    contenders = {"baseline": baseline}
    if winner["trial"] != baseline["trial"]:
        contenders = {f"winner (trial {winner['trial']})": winner} | contenders
    rows = [
        [name, _mean(c["test_returns"]), "  ".join(map(_number, c["test_returns"]))]
        for name, c in contenders.items()
    ]
    lines += ["", _table(["on test seeds", "mean ± sd", "by seed"], rows), "", _verdict(status)]

    old, new = _flat(baseline["hyperparams"]), _flat(winner["hyperparams"])
    if changes := [[name, new[name], old[name]] for name in new if new[name] != old[name]]:
        lines += ["", _table(["changed", "winner", "baseline"], changes)]
    return "\n".join(lines)


def studies(statuses: list[dict[str, Any]]) -> str:
    rows = [
        [
            status["study"],
            status["env"],
            f"{status['steps']:,}",
            str(finished_trials(status)),
            status["stage"],
            *(_mean(status[who]["test_returns"]) if status[who] else "" for who in _CONTENDERS),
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


def finished_trials(status: dict[str, Any]) -> int:
    return sum(status["trials"][state] for state in ("complete", "pruned", "diverged"))


_CONTENDERS = ("winner", "baseline")


def _verdict(status: dict[str, Any]) -> str:
    winner, baseline = status["winner"], status["baseline"]
    if winner["trial"] == baseline["trial"]:
        return "The baseline is the winner: no trial beat it in confirmation."
    if None in winner["test_returns"] + baseline["test_returns"]:
        return "A test run diverged, so there is no interval on the difference."
    gain = fmean(winner["test_returns"]) - fmean(baseline["test_returns"])
    if status["interval"] is None:
        return f"Winner − baseline: {gain:+,.1f}. An interval needs two test seeds or more."
    low, high = status["interval"]
    if low <= 0 <= high:
        meaning = "These seeds cannot tell the two apart."
    else:
        meaning = f"The {'winner' if low > 0 else 'baseline'} is better."
    return f"Winner − baseline: {gain:+,.1f}, 95% interval {low:+,.1f} to {high:+,.1f}. {meaning}"


def _number(value: float | None) -> str:
    return "diverged" if value is None else f"{value:,.1f}"


def _mean(returns: list[Any]) -> str:
    if None in returns:
        return f"{returns.count(None)} diverged"
    return _number(fmean(returns)) + (f" ± {_number(stdev(returns))}" if len(returns) > 1 else "")


def _flat(hyperparams: dict[str, Any]) -> dict[str, str]:
    values = {name: value for section in hyperparams.values() for name, value in section.items()}
    return {name: json.dumps(value).replace('"', "") for name, value in values.items()}


def _table(headings: list[str], rows: list[list[str]]) -> str:
    table = Table(*headings, box=None, padding=(0, 2), pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(width=400, color_system=None, markup=False, emoji=False)
    with console.capture() as capture:
        console.print(table)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())

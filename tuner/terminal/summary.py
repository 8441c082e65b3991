"""Results as text, from the documents that `--json` prints."""

import json
from statistics import fmean, stdev
from typing import Any

from rich.console import Console
from rich.table import Table

from tuner.study.results import FINISHED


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
    digits = _digits(status)
    rows = [[name, *_spread(c["test_returns"], digits)] for name, c in contenders.items()]
    several = len(status["envs"]) > 1
    heading = "normalised, on test seeds" if several else "on test seeds"
    lines += ["", _table([heading, "mean ± sd", "by seed"], rows)]
    if several:
        rows = [
            [env, *(_spread(c["test_returns_by_env"][env], 1)[0] for c in contenders.values())]
            for env in status["envs"]
        ]
        lines += ["", _table(["returns", *contenders], rows)]
    lines += ["", _verdict(status, digits)]

    old, new = _flat(baseline["hyperparams"]), _flat(winner["hyperparams"])
    if changes := [[name, new[name], old[name]] for name in new if new[name] != old[name]]:
        lines += ["", _table(["changed", "winner", "baseline"], changes)]
    if edges := [f"{name} ({end})" for name, end in winner["edges"].items()]:
        lines += [
            "",
            f"The winner is at the edge of a range in {', '.join(edges)}.",
            "A new study with a wider --space may do better.",
        ]
    return "\n".join(lines)


def studies(statuses: list[dict[str, Any]]) -> str:
    rows = [
        [
            status["study"],
            status["env"],
            f"{status['steps']:,}",
            str(finished_trials(status)),
            status["stage"],
            *(
                _spread(status[who]["test_returns"], _digits(status))[0]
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


def finished_trials(status: dict[str, Any]) -> int:
    return sum(status["trials"][state] for state in FINISHED)


_CONTENDERS = ("winner", "baseline")


def _verdict(status: dict[str, Any], digits: int) -> str:
    winner, baseline = status["winner"], status["baseline"]
    if winner["trial"] == baseline["trial"]:
        return "The baseline is the winner: no trial beat it in confirmation."
    if None in winner["test_returns"] + baseline["test_returns"]:
        return (
            "A test run diverged or kept failing, so there is no interval on the difference.\n"
            "The same command tries failed runs again."
        )
    gain = fmean(winner["test_returns"]) - fmean(baseline["test_returns"])
    difference = f"Winner − baseline: {gain:+,.{digits}f}"
    if status["interval"] is None:
        return f"{difference}. An interval needs two test seeds or more."
    low, high = status["interval"]
    if low <= 0 <= high:
        meaning = "The winner is not distinguishable from the baseline on these seeds."
    else:
        meaning = f"The {'winner' if low > 0 else 'baseline'} is better."
    return f"{difference}, 95% interval {low:+,.{digits}f} to {high:+,.{digits}f}.\n{meaning}"


def _digits(status: dict[str, Any]) -> int:
    """Normalised scores are near 1."""
    return 3 if len(status["envs"]) > 1 else 1


def _spread(returns: list[Any], digits: int) -> tuple[str, str]:
    """Their mean and deviation, and each of them."""
    each = "  ".join("none" if value is None else f"{value:,.{digits}f}" for value in returns)
    if None in returns:
        return f"{returns.count(None)} without a return", each
    deviation = f" ± {stdev(returns):,.{digits}f}" if len(returns) > 1 else ""
    return f"{fmean(returns):,.{digits}f}{deviation}", each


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

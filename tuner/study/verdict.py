"""A study's result in sentences and tables, for the terminal, the dashboard and the report."""

import json
from statistics import fmean, stdev
from typing import Any, NamedTuple

from tuner.config import title_of


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


type Block = str | Table


def heading(status: dict[str, Any]) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in status["trials"].items() if count)
    lines = [
        f"{status['study']}: {title_of(status['algo'])} on {status['env']}, "
        f"{status['steps']:,} steps a trial",
        *map(demonstrated, status["demos"].values()),
        f"Trials: {counts or 'none yet'}",
    ]
    if status["stage"] != "finished":
        lines.append(f"Stage: {status['stage']}, not finished")
    return "\n".join(lines)


def demonstrated(identity: dict[str, Any]) -> str:
    return (
        "Demonstrations: {episodes} episodes of {source}, with a mean return of "
        "{mean_return:,.1f} and a best of {best_return:,.1f}"
    ).format(**identity)


def result(status: dict[str, Any]) -> list[Block]:
    """The test's returns, and last what they mean. Nothing until there is a winner."""
    winner, baseline = status["winner"], status["baseline"]
    if winner is None:
        return []
    contenders = {"baseline": baseline}
    if winner["trial"] != baseline["trial"]:
        contenders = {f"winner (trial {winner['trial']})": winner} | contenders
    digits, several = digits_for(status), len(status["envs"]) > 1
    rows = [[name, *spread(c["test_returns"], digits)] for name, c in contenders.items()]
    title = "normalised, on test seeds" if several else "on test seeds"
    blocks: list[Block] = [Table([title, "mean ± sd", "by seed"], rows)]
    if status["stage"] != "finished":
        blocks.insert(0, "The study has been extended. This is its result from before:")
    if several:
        rows = [
            [env, *(spread(c["test_returns_by_env"][env], 1)[0] for c in contenders.values())]
            for env in status["envs"]
        ]
        blocks.append(Table(["returns", *contenders], rows))
    return [*blocks, _meaning(status, digits)]


def standings(status: dict[str, Any]) -> list[Block]:
    """How the search stands, while its result is still to come."""
    if status["stage"] == "finished" or not status["leaders"]:
        return []
    rows = [
        [
            "the baseline" if each["is_baseline"] else f"trial {each['trial']}",
            f"{each['search_score']:,.{digits_for(status)}f}",
        ]
        for each in status["leaders"]
    ]
    return [
        Table(["best so far", "search score"], rows),
        "The highest scores are partly luck. Confirmation picks the winner on new seeds.",
    ]


def changes(status: dict[str, Any]) -> list[Block]:
    """Where the winner differs from the baseline, and where it might have gone further."""
    if (winner := status["winner"]) is None:
        return []
    blocks: list[Block] = []
    old, new = shown(status["baseline"]["hyperparams"]), shown(winner["hyperparams"])
    if rows := [[name, new[name], old[name]] for name in new if new[name] != old[name]]:
        blocks.append(Table(["changed", "winner", "baseline"], rows))
    if edges := [f"{name} ({end})" for name, end in winner["edges"].items()]:
        blocks.append(
            f"The winner is at the edge of a range in {', '.join(edges)}.\n"
            "A new study with a wider --space may do better."
        )
    return blocks


def digits_for(status: dict[str, Any]) -> int:
    """Normalised scores are near 1."""
    return 3 if len(status["envs"]) > 1 else 1


def spread(returns: list[Any], digits: int) -> tuple[str, str]:
    """Their mean and deviation, and each of them."""
    each = "  ".join("none" if value is None else f"{value:,.{digits}f}" for value in returns)
    if None in returns:
        return f"{returns.count(None)} without a return", each
    deviation = f" ± {stdev(returns):,.{digits}f}" if len(returns) > 1 else ""
    return f"{fmean(returns):,.{digits}f}{deviation}", each


def shown(hyperparams: dict[str, Any]) -> dict[str, str]:
    values = {name: value for section in hyperparams.values() for name, value in section.items()}
    return {name: json.dumps(value).replace('"', "") for name, value in values.items()}


def _meaning(status: dict[str, Any], digits: int) -> str:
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
    if low > 0:
        meaning = "The winner is better."
    elif high < 0:
        meaning = "The baseline is better. To choose again, run with more --confirm-seeds."
    else:
        meaning = "The winner is not distinguishable from the baseline on these seeds."
    return f"{difference}, 95% interval {low:+,.{digits}f} to {high:+,.{digits}f}.\n{meaning}"

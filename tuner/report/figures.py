"""The report's figures. Each is None while the study has nothing for it to show."""

import json
import math
from collections.abc import Callable, Sequence
from html import escape
from itertools import accumulate
from typing import Any

import numpy as np
from plotly.graph_objects import Bar, Figure, Scatter
from plotly.subplots import make_subplots

from search_spaces.dimensions import Options
from tuner.report import analysis
from tuner.study.record import Record
from tuner.study.results import Trial
from tuner.training.job import CURVE_POINTS

WINNER, BASELINE, TRIAL, PRUNED = "#d1495b", "#30343f", "#2e86ab", "#c3c9d1"
COLUMNS, MOST_IN_A_SLICE = 4, 600


def curves(record: Record) -> Figure | None:
    if (verdict := record.verdict) is None or verdict.winner is None:
        return None
    figure = _figure("environment steps", _unit(record, "return"))
    steps = [record.definition.steps * (n + 1) // CURVE_POINTS for n in range(CURVE_POINTS)]
    contenders = {verdict.winner: ("winner", WINNER), verdict.candidates[0]: ("baseline", BASELINE)}
    for trial, (name, colour) in contenders.items():
        runs = [record.runs[trial, seed].progress.curve for seed in verdict.test_seeds]
        if not (whole := [curve for curve in runs if len(curve) == CURVE_POINTS]):
            continue
        mean, spread = np.mean(whole, 0), np.std(whole, 0, ddof=min(1, len(whole) - 1))
        band = Scatter(x=steps + steps[::-1], y=[*(mean + spread), *(mean - spread)[::-1]])
        style = {"fill": "toself", "fillcolor": colour, "opacity": 0.15, "hoverinfo": "skip"}
        figure.add_trace(band.update(mode="none", showlegend=False, legendgroup=name, **style))
        figure.add_scatter(x=steps, y=mean, name=name, legendgroup=name, line_color=colour)
    return figure


def progress(record: Record) -> Figure | None:
    minutes = analysis.minutes_at_end(record.trials)
    scored = [t for t in record.trials if t.number in minutes and t.progress.curve]
    scored.sort(key=lambda trial: minutes[trial.number])
    if not (complete := [trial for trial in scored if trial.state == "complete"]):
        return None
    figure = _figure("minutes of search", _unit(record, "search score"))
    _add_trials(figure, record, scored, lambda trial: minutes[trial.number])
    times = [minutes[trial.number] for trial in (*complete, scored[-1])]
    best = list(accumulate((trial.score for trial in (*complete, complete[-1])), max))
    line = {"shape": "hv", "color": TRIAL, "width": 1}
    return figure.add_scatter(x=times, y=best, name="best so far", mode="lines", line=line)


def cost(record: Record) -> Figure | None:
    if not (complete := [trial for trial in record.trials if trial.state == "complete"]):
        return None
    figure = _figure("seconds for a trial", _unit(record, "search score"))
    _add_trials(figure, record, complete, lambda trial: trial.progress.seconds)
    front = analysis.pareto_front(complete)
    x, y = [trial.progress.seconds for trial in front], [trial.score for trial in front]
    line = {"shape": "hv", "color": TRIAL, "width": 1}
    return figure.add_scatter(x=x, y=y, name="Pareto front", mode="lines", line=line)


def importance(record: Record) -> Figure | None:
    if not (shares := analysis.importances(record)):
        return None
    figure = _figure("share of the ranking explained", "", height=100 + 22 * len(shares))
    bars = Bar(x=list(shares.values()), y=list(shares), orientation="h", marker_color=TRIAL)
    return figure.add_trace(bars).update_yaxes(autorange="reversed").update_xaxes(tickformat=".0%")


def slices(record: Record) -> Figure | None:
    space = record.definition.space
    complete = [t for t in record.trials if t.state == "complete" and not t.is_baseline]
    if not (complete and space.dimensions):
        return None
    trials = analysis.thinned(complete, MOST_IN_A_SLICE)
    trials += [t for t in complete if t.number == _winner(record) and t not in trials]
    rows = math.ceil(len(space.dimensions) / COLUMNS)
    figure = make_subplots(rows, COLUMNS, shared_yaxes="all", subplot_titles=list(space.dimensions))
    for index, (name, dimension) in enumerate(space.dimensions.items()):
        place = {"row": index // COLUMNS + 1, "col": index % COLUMNS + 1}
        shown = [trial for trial in trials if analysis.is_in_effect(record, trial, name)]
        colours = [WINNER if t.number == _winner(record) else TRIAL for t in shown]
        marker = {"color": colours, "size": [9 if c == WINNER else 4 for c in colours]}
        figure.add_trace(_dots(shown, lambda t, name=name: t.point[name], marker=marker), **place)  # type: ignore[misc]
        ticks: Sequence[Any] = [0, 0.5, 1]
        if isinstance(dimension, Options):
            ticks = [dimension.locate(option) for option in dimension.options]
        labels = [_label(dimension.value(tick)) for tick in ticks]
        figure.update_xaxes(
            tickvals=ticks, ticktext=labels, range=[-0.08, 1.08], zeroline=False, **place
        )
    figure.update_annotations(font_size=12)
    return figure.update_layout(_LAYOUT, height=60 + 200 * rows, showlegend=False, font_size=10)


ALL = {draw.__name__: draw for draw in (curves, progress, cost, importance, slices)}
_LAYOUT = {"template": "plotly_white", "margin": {"l": 60, "r": 20, "t": 30, "b": 50}}


def _figure(x: str, y: str, height: int = 380) -> Figure:
    legend = {"orientation": "h", "y": 1.1}
    return Figure().update_layout(
        _LAYOUT, xaxis_title=x, yaxis_title=y, height=height, legend=legend
    )


def _add_trials(
    figure: Figure, record: Record, trials: list[Trial], x: Callable[[Trial], float]
) -> None:
    groups = {
        "pruned": ([t for t in trials if t.state == "pruned"], PRUNED, 4),
        "complete": ([t for t in trials if t.state == "complete"], TRIAL, 6),
        "baseline": ([t for t in trials if t.is_baseline], BASELINE, 11),
        "winner": ([t for t in trials if t.number == _winner(record)], WINNER, 11),
    }
    for name, (members, colour, size) in groups.items():
        if members:
            figure.add_trace(_dots(members, x, name=name, marker={"color": colour, "size": size}))


def _dots(trials: list[Trial], x: Callable[[Trial], float], **style: Any) -> Scatter:
    return Scatter(
        x=np.array([x(trial) for trial in trials]),
        y=np.array([trial.score for trial in trials]),
        customdata=np.array([trial.number for trial in trials]),
        hovertemplate="trial %{customdata}: %{y:,.4~r}<extra></extra>",
        mode="markers",
        **style,
    )


def _winner(record: Record) -> int | None:
    return record.verdict.winner if record.verdict else None


def _unit(record: Record, name: str) -> str:
    return f"normalised {name}" if record.scales else name


def _label(value: Any) -> str:
    """Plotly reads tags in its labels."""
    if isinstance(value, list) and value and all(isinstance(item, int) for item in value):
        return "×".join(map(str, value))
    return escape(value if isinstance(value, str) else json.dumps(value), quote=False)

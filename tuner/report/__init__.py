"""A study as one HTML file that needs no network."""

import shlex
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from tuner.disk import write_result
from tuner.report import figures
from tuner.report.analysis import failures
from tuner.study import verdict
from tuner.study.record import Record
from tuner.study.status import describe

MARK = '<meta name="generator" content="tuner">'


def write_report(record: Record, storage: str | None, out: Path, *, force: bool) -> None:
    """It replaces an earlier report without `force`. `storage` is the flag's, if it is needed."""
    is_ours = False
    if out.is_file():
        with out.open("rb") as file:
            is_ours = MARK.encode() in file.read(1000)
    write_result(out, page(record, storage), overwrite=force or is_ours)


def page(record: Record, storage: str | None) -> str:
    status = describe(record)
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__name__, ""), autoescape=True)
    plots = {
        name: figure.to_html(
            include_plotlyjs=False, full_html=False, div_id=name, config={"displaylogo": False}
        )
        for name, draw in figures.ALL.items()
        if (figure := draw(record))
    }
    return pages.get_template("page.html").render(
        mark=MARK,
        heading=verdict.heading(status).split("\n"),
        result=verdict.result(status),
        changes=verdict.changes(status),
        preset=status["winner"] and verdict.shown(status["winner"]["hyperparams"]),
        commands=_retraining(record, storage),
        plots=plots,
        failures=failures(record),
        plotly=get_plotlyjs(),
    )


def _retraining(record: Record, storage: str | None) -> list[str]:
    definition = record.definition
    export = ["export", f"--study={record.name}", *([f"--storage={storage}"] if storage else [])]
    commands = [[*export, "--format=json", "--out=winner.json"]]
    physics = [] if definition.physics == "auto" else [f"--physics={definition.physics}"]
    for env in definition.envs:
        train = ["train", f"--env={env}", f"--algo={definition.algo}", "--preset=winner.json"]
        commands.append(train + physics)
    return [shlex.join(["tuner", *command]) for command in commands]

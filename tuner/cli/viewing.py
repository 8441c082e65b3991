"""The commands that show what studies have found."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from typer import Option

from tuner import api
from tuner.cli import flags


def status(
    study: flags.Study = None,
    storage: flags.Storage = api.DEFAULT_STORAGE,
    as_json: flags.Json = False,
) -> None:
    """List the studies in a storage, or show one."""
    from tuner.study.record import Record
    from tuner.study.status import describe
    from tuner.study.storage import Storage
    from tuner.terminal import summary

    with Storage(storage).open() as database:
        if study is None:
            statuses = [describe(Record(database, name)) for name in Record.names(database)]
            flags.show(statuses, as_json, summary.studies(statuses))
        else:
            result = describe(Record.find(database, study))
            flags.show(result, as_json, summary.study(result))


def report(
    study: flags.Study = None,
    storage: flags.Storage = api.DEFAULT_STORAGE,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where it goes.", show_default="STUDY.html")
    ] = None,
    force: Annotated[bool, Option("--force", help="Overwrite a file that is no report.")] = False,
) -> None:
    """Write a study's result and figures as one HTML file."""
    from tuner.report import write_report
    from tuner.study.record import Record
    from tuner.study.storage import Storage

    with (place := Storage(storage)).open() as database:
        record = Record.find(database, study)
    out = out or Path(f"{quote(record.name, safe='+ ')}.html")
    write_report(record, None if storage == api.DEFAULT_STORAGE else str(place), out, force=force)
    print(f"Wrote {out}")


def dashboard(
    storage: flags.Storage = api.DEFAULT_STORAGE,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Anyone who can reach it can delete studies.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port.")] = 8080,
) -> None:
    """Watch the studies in optuna-dashboard."""
    from tuner.study.dashboard import serve
    from tuner.study.storage import Storage

    serve(Storage(storage), host, port)

"""The commands that carry presets out and in."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tuner import api
from tuner.cli import flags
from tuner.errors import InputError, one_of


def export(
    study: flags.Study = None,
    storage: flags.Storage = api.DEFAULT_STORAGE,
    trial: Annotated[
        int | None, Option(metavar="N", help="This trial, untested.", show_default="the winner")
    ] = None,
    format_: Annotated[
        str,
        Option(
            "--format", metavar="NAME", help="presets, json, python, sb3, zoo, rsl-rl or policy."
        ),
    ] = "presets",
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="A file, or a policy's folder.", show_default="stdout"),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Take the environment's key, or overwrite --out.")
    ] = False,
) -> None:
    """Export a study's winner, or one trial."""
    from tuner.disk import write_result
    from tuner.formats import WRITERS
    from tuner.study.export import export_preset, preset_document
    from tuner.study.record import Record
    from tuner.study.storage import Storage
    from tuner.terminal import summary

    format_ = one_of("format", format_, ["presets", *WRITERS, "policy"])
    if format_ == "presets" and out:
        raise InputError("--out needs a --format, such as json.")
    if format_ == "policy" and (out is None or trial is not None):
        raise InputError("--format policy needs --out DIR, and is only for the winner.")
    with Storage(storage).open() as database:
        record = Record.find(database, study)
        if format_ == "policy" and out:
            from tuner.study.policies import save_winners

            print("\n".join(f"Saved in {folder}" for folder in save_winners(record, out)))
            return
    if format_ == "presets":
        key, path = export_preset(record, trial, force=force)
        print(summary.exported(record.definition.algo, key, str(path)))
        return
    text, notes = WRITERS[format_](preset_document(record, trial))
    if out:
        write_result(out, text, overwrite=force)
    else:
        print(text, end="")
    print(*(f"Note: {note}\n" for note in notes), sep="", end="", file=sys.stderr)


def import_(
    file: Annotated[Path, Argument(metavar="FILE", help="A .yml, .py or .json file.")],
    algo: Annotated[
        str | None, Option(metavar="NAME", help="Such as ppo or sac.", show_default="the file's")
    ] = None,
    env: Annotated[
        str | None, Option(metavar="ID", help="Only this environment.", show_default="the file's")
    ] = None,
    save: Annotated[bool, Option("--save", help="Add them to your presets.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Read the settings of RL Zoo, DI-engine, imitation or rsl_rl. The file is never executed."""
    from tuner import library
    from tuner.config import MODELS
    from tuner.formats.reading import read_all
    from tuner.terminal import summary

    contents = read_all(file, algo and one_of("algorithm", algo, MODELS), env, must_name_envs=save)
    presets = [
        {"env": key, "algo": x.algo, "hyperparams": x.hyperparams.model_dump(), "notes": x.notes}
        for key, x in contents.presets
    ]
    closing = "`tuner train` and `tuner run` take the file as --preset, and --save keeps these."
    if save:
        closing = "\n".join(
            f"Saved {path}" for path in library.add_imported(contents.presets, file)
        )
    flags.show(presets, as_json, f"{summary.imported(presets)}\n\n{closing}")
    print(*(f"Skipped {why}\n" for why in contents.skipped), sep="", end="", file=sys.stderr)

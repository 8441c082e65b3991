"""The presets on this machine: choosing the one to start from, and adding new ones."""

import os
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from presets import files
from tuner.config import model_for
from tuner.disk import check_writable, locked, write_whole, writing_to
from tuner.errors import InputError
from tuner.formats import to_json
from tuner.formats.entries import as_input_error, entries_in, entry_of
from tuner.formats.reading import read_one
from tuner.formats.settings import Imported


def documents(algo: str) -> dict[str, dict[str, Any]]:
    with as_input_error():
        return files.documents(algo)


def preset_for(algo: str, env: str) -> Imported:
    """The user's preset for the environment, else the shipped one, else the default."""
    model_for(algo)
    known = documents(algo)
    document = known.get(env) or known["default"]
    path = Path(document["provenance"]["file"])
    return read_one(path, [entry_of(document, path)], algo, env)


def shipped_steps(algo: str, env: str) -> int:
    """Not an export's, since a short try-out must not shorten later studies."""
    paths = files.shipped_paths(algo)
    shipped = given_preset(algo, paths.get(env, paths["default"]), env)
    return shipped.hyperparams.runner_kwargs.total_steps


def algo_for(algo: str | None, preset: object) -> str:
    """As asked for, else the one that the preset's file is for, else PPO."""
    if algo is not None:
        return algo.lower()
    is_file = isinstance(preset, str | PathLike) and Path(preset).is_file()  # a pipe reads once
    named = {entry.algo for entry in entries_in(Path(str(preset)))} if is_file else set()
    return (named.pop() if len(named) == 1 else None) or "ppo"


def given_preset(algo: str, preset: Path | dict[str, Any], env: str) -> Imported:
    """`--preset`: a file in any format that can be imported, or from Python what ours holds."""
    model_for(algo)
    if isinstance(preset, Path):
        return read_one(preset, entries_in(preset), algo, env)
    document = preset if "hyperparams" in preset else {"hyperparams": preset}
    return read_one(Path("preset"), [entry_of(document, Path("preset"))], algo, env)


def export_folder() -> Path:
    """Where exports go. It checks that they can, and creates nothing."""
    folder = files.user_folder()
    if folder is None:
        folder = Path.cwd() / "presets"
        for rival in (folder, folder.with_suffix(".py")):  # the module would hide ours from import
            taken = os.path.lexists(rival) and not (rival.is_dir() and not any(rival.iterdir()))
            if taken and files.user_folder() != rival:  # another study may have just made it
                raise InputError(
                    f"{rival} is not tuner's, and tuner exports to ./presets. Work in another "
                    "folder, or set TUNER_PRESETS to the folder that exports should go to."
                )
    check_writable(folder)
    return folder


def add(document: dict[str, Any], key_for: Callable[[dict[str, Any]], str]) -> tuple[str, Path]:
    """Store a preset. A different one that was there is kept in `replaced/`.

    `key_for` is given the algorithm's present documents, and no other export comes in between.
    """
    folder, algo, content = export_folder(), document["algo"], to_json(document).encode()
    with writing_to(folder):
        if not (folder / files.MARKER).exists():
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(files.SHIPPED / files.MARKER, folder / files.MARKER)
        with locked(folder / ".lock"):
            path = files.path_of(folder, algo, key := key_for(documents(algo)))
            previous = path.read_bytes() if path.exists() else None
            if previous is not None and previous != content:
                moment = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
                write_whole(path.parent / "replaced" / f"{path.stem}.{moment}.json", previous)
            if previous != content:
                write_whole(path, content)
    return key, path


def add_imported(presets: list[tuple[str, Imported]], source: Path) -> list[Path]:
    """Each under its environment's key."""
    paths = []
    for env, imported in presets:
        document = {
            "format_version": files.FORMAT_VERSION,
            "algo": imported.algo,
            "env": None if env == "default" else env,
            "hyperparams": imported.hyperparams.model_dump(),
            "provenance": {"tested": False}
            | {key: value for key, value in imported.provenance.items() if key != "file"}
            | {"imported_from": source.name, "notes": imported.notes},
        }
        paths.append(add(document, lambda known, env=env: env)[1])  # type: ignore[misc]
    return paths

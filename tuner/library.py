"""The presets on this machine: choosing the one to start from, and adding new ones."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from presets import files
from tuner.config import Hyperparams, model_for
from tuner.disk import check_writable, locked, write_whole, writing_to
from tuner.errors import InputError
from tuner.formats import to_json


class Preset(NamedTuple):
    hyperparams: Hyperparams
    provenance: dict[str, Any]


def documents(algo: str) -> dict[str, dict[str, Any]]:
    with _as_input_error():
        return files.documents(algo)


def preset_for(algo: str, env: str) -> Preset:
    """The user's preset for the environment, else the shipped one, else the default."""
    model_for(algo)
    known = documents(algo)
    return _parse(algo, known.get(env) or known["default"])


def default_steps(algo: str) -> int:
    """The shipped default's, which no export can replace: a short try-out must not shorten it."""
    default = read_preset(algo, files.path_of(files.SHIPPED, algo, "default"))
    return default.hyperparams.runner_kwargs.total_steps


def given_preset(algo: str, preset: Path | dict[str, Any]) -> Preset:
    """`--preset`: a file, or from Python what one holds."""
    if isinstance(preset, Path):
        return read_preset(algo, preset)
    if "hyperparams" in preset:
        with _as_input_error():
            return _parse(algo, files.as_document(preset, Path("preset")))
    return Preset(model_for(algo).parse(preset), {})


def read_preset(algo: str, path: Path) -> Preset:
    """A file that holds an exported preset, or only its three sections."""
    with _as_input_error():
        data = files.read_json(path)
        if isinstance(data, dict) and "agent_kwargs" in data:
            data = {"hyperparams": data}
        return _parse(algo, files.as_document(data, path))


def _parse(algo: str, document: dict[str, Any]) -> Preset:
    model, provenance = model_for(algo), document["provenance"]
    try:
        if str(document.get("algo", algo)).lower() != algo:
            raise InputError(f"This preset is for {document['algo']}, not {algo}.")
        return Preset(model.parse(document["hyperparams"]), provenance)
    except InputError as error:
        raise InputError(f"{provenance['file']}: {error}") from None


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


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except files.PresetError as error:
        raise InputError(str(error)) from None

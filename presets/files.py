"""Where preset files are, and how they are read."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

FORMAT_VERSION = 1
MAX_BYTES = 2**20
MAX_DEPTH = 32
SHIPPED = Path(__file__).resolve().parent
MARKER = "TUNER_PRESETS.md"
"""The file that tells a `presets` folder of ours from anyone else's."""
MUJOCO_TASKS = ("Ant", "HalfCheetah", "Hopper", "Swimmer", "Walker2d")


class PresetError(ValueError):
    """A preset file cannot be read. The message names it."""


def user_folder() -> Path | None:
    """`$TUNER_PRESETS`, or else the nearest `presets` folder of ours from here upwards."""
    if named := os.environ.get("TUNER_PRESETS"):
        return Path(named).expanduser().resolve()
    here = Path.cwd()
    candidates = (folder / "presets" for folder in (here, *here.parents))
    # Unlike Path.is_file, this also says no for a folder that we may not look into.
    return next((c for c in candidates if os.path.isfile(c / MARKER)), None)  # noqa: PTH113


def path_of(folder: Path, algo: str, key: str) -> Path:
    """Any key is a plain file name, never a path or a hidden file."""
    name = quote(key, safe="")
    return folder / algo / f"{'%2E' + name[1:] if name.startswith('.') else name}.json"


def documents(algo: str) -> dict[str, dict[str, Any]]:
    """The preset documents in use, by key. Each one's provenance names its file."""
    paths = shipped_paths(algo) | _paths_in(user_folder() or SHIPPED, algo)
    by_path = {path: as_document(read_json(path), path) for path in dict.fromkeys(paths.values())}
    return {key: by_path[path] for key, path in paths.items()}


def shipped_paths(algo: str) -> dict[str, Path]:
    """By key. A MuJoCo task is tuned on v4, and that file serves v3 and v5 too."""
    paths = _paths_in(SHIPPED, algo)
    tuned = {task: paths[key] for task in MUJOCO_TASKS if (key := f"{task}-v4") in paths}
    return {f"{task}-v{v}": path for task, path in tuned.items() for v in (3, 4, 5)} | paths


def as_document(data: Any, path: Path) -> dict[str, Any]:
    """Check that `data`, read from `path`, is a preset in a format that we know."""
    if not isinstance(data, dict) or not isinstance(data.get("hyperparams"), dict):
        raise PresetError(f'{path} is not a preset: it has no "hyperparams" object.')
    if not isinstance(provenance := data.get("provenance", {}), dict):
        raise PresetError(f'{path} is not a preset: its "provenance" is not an object.')
    version = data.get("format_version", FORMAT_VERSION)
    if version not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise PresetError(
            f"{path} has format version {version!r}, and this tuner reads version "
            f"{FORMAT_VERSION}. Upgrade tuner."
        )
    return data | {"provenance": provenance | {"file": str(path)}}


def read_json(path: Path) -> Any:
    too_deep = f"it is nested more than {MAX_DEPTH} deep"
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
        data = json.loads(content, object_pairs_hook=_without_repeats)
        if _depth(data) > MAX_DEPTH:
            raise ValueError(too_deep)
        return data
    except OSError as error:
        raise PresetError(f"Cannot read {path}: {error.strerror}.") from None
    except RecursionError:
        raise PresetError(f"Cannot read {path} as JSON: {too_deep}.") from None
    except ValueError as error:
        raise PresetError(f"Cannot read {path} as JSON: {error}.") from None


def _paths_in(folder: Path, algo: str) -> dict[str, Path]:
    return {unquote(path.stem): path for path in sorted((folder / algo).glob("[!.]*.json"))}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if result.setdefault(key, value) is not value:
            raise ValueError(f"{key!r} is given twice")
    return result


def _depth(data: Any) -> int:
    if isinstance(data, dict | list):
        return 1 + max(map(_depth, data.values() if isinstance(data, dict) else data), default=0)
    return 0

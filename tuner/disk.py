"""Writing results so that a crash or a bad path loses nothing."""

import os
import tempfile
from pathlib import Path

from tuner.errors import InputError


def check_writable(folder: Path) -> None:
    """Raise an `InputError` unless `folder` takes files, or can be made. It leaves nothing."""
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_result(path: Path, text: str, *, overwrite: bool) -> None:
    """Write a file that the user named, which may be a link or a device."""
    try:
        if path.is_file() and not overwrite and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists. Add --force to overwrite it.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from None

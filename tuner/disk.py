"""Writing results so that a crash or a bad path loses nothing."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from tuner.errors import InputError


def check_writable(folder: Path) -> None:
    """Raise an `InputError` unless `folder` takes files, or can be made. It leaves nothing."""
    with writing_to(folder):
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=existing) as probe:
            probe.write(bytes(4096))  # even a full disk takes an empty file


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from None


@contextmanager
def locked(path: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold a lock that dies with this process. If it is taken, wait, or else raise `refusal`."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        with writing_to(path.parent):
            try:
                held.enter_context(FileLock(path).acquire(blocking=refusal is None))
            except Timeout:
                raise InputError(refusal) from None
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write. Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.absolute().with_name(f".{uuid4().hex}.draft{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_result(path: Path, text: str, *, overwrite: bool) -> None:
    """Write a file that the user named, which may be a link or a device."""
    with writing_to(path):
        if path.is_file() and not overwrite and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists. Add --force to overwrite it.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

"""Opening the database that holds studies."""

import hashlib
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from tuner.disk import check_writable, locked
from tuner.errors import InputError

BUSY_SECONDS = 60
OPTUNA_TABLES = {"studies", "trials", "version_info", "alembic_version"}
MARK = int.from_bytes(b"tune")
"""Set before a file's first table is made, so that a half-made one is known to be ours."""


class Storage:
    """A SQLite file's path or a SQLAlchemy URL."""

    def __init__(self, location: str | Path) -> None:
        self.file: Path | None = None
        try:
            if "://" in str(location):
                self.url = sqlalchemy.make_url(str(location))
            else:
                self.url = sqlalchemy.URL.create("sqlite", database=str(location))
        except (ArgumentError, ValueError):
            raise InputError(
                "The storage is neither a path nor a URL like postgresql://user@host/database."
            ) from None
        if self.url.get_backend_name() == "sqlite":
            if self.url.database in (None, "", ":memory:"):
                raise InputError("The storage must be a file, such as studies.db.")
            self.file = Path(str(self.url.database)).expanduser()
            self.url = self.url.set(database=str(self.file.resolve()))

    def __str__(self) -> str:
        """Safe to show: it has no password. Any query value could be one."""
        return str(self.file or self.url.set(query={}).render_as_string(hide_password=True))

    def check_writable(self) -> None:
        if self.file:
            check_writable(self.file.parent)

    def exclusively(self, name: str) -> AbstractContextManager[None]:
        return self._lock(
            name,
            f"The study {name} is already running. Watch it with `tuner status`, or start "
            "another with --study NEW.",
        )

    @contextmanager
    def open(self, *, create: bool = False) -> Iterator[RDBStorage]:
        if self.file and not create and not self.file.exists():
            raise InputError(
                f"There is no {self}. `tuner run` makes it, and --storage names another."
            )
        try:
            # Two processes that both set the tables up would collide.
            with self._lock("") if create or self._is_writable() else nullcontext():
                database = self._connect(create)
        except (SQLAlchemyError, StorageInternalError, RuntimeError) as error:
            raise InputError(f"Cannot use the storage {self}: {_reason(error)}.") from None
        except ImportError as error:
            raise InputError(f"The storage {self} needs a driver: install {error.name}.") from None
        try:
            yield database
        except (SQLAlchemyError, StorageInternalError) as error:
            advice = " What it holds is kept, and the same command resumes." if create else ""
            raise InputError(f"The storage {self} failed: {_reason(error)}.{advice}") from None
        finally:
            # Closing the last connection folds SQLite's log into the file, so a copy is whole.
            database.engine.dispose()

    def _is_writable(self) -> bool:
        return not self.file or os.access(self.file.resolve().parent, os.W_OK)

    def _lock(self, name: str, refusal: str | None = None) -> AbstractContextManager[None]:
        """A file's locks lie beside it, for all its users to see. A server's are per machine."""
        folder, place = Path(tempfile.gettempdir()), repr((self.url.host, self.url.database))
        if self.file:
            folder, place = self.file.resolve().parent, self.file.resolve().name
        digest = hashlib.sha256(repr((place, name)).encode()).hexdigest()
        return locked(folder / f".tuner-{digest[:16]}.lock", refusal)

    def _connect(self, create: bool) -> RDBStorage:
        options: dict[str, Any] = {"connect_args": {"timeout": BUSY_SECONDS}} if self.file else {}
        if self.file and not self._is_writable() and not Path(f"{self.url.database}-wal").exists():
            # SQLite would have to make its log even to read.
            uri = f"{self.file.resolve().as_uri()}?immutable=1"
            options = {"creator": partial(sqlite3.connect, uri, uri=True, check_same_thread=False)}
        probe = sqlalchemy.create_engine(self.url, poolclass=sqlalchemy.NullPool, **options)
        with probe.connect() as connection:
            tables = set(sqlalchemy.inspect(connection).get_table_names())
            if not tables >= OPTUNA_TABLES and not create:
                raise InputError(f"{self} holds no studies.")
            if not tables >= OPTUNA_TABLES and self.file:
                if tables and connection.exec_driver_sql("PRAGMA application_id").scalar() != MARK:
                    raise InputError(
                        f"{self} is another program's database. Choose another --storage."
                    )
                connection.exec_driver_sql(f"PRAGMA application_id={MARK}")
            if self.file and create:  # without it, a slow dashboard would block the coordinator
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")

        database = RDBStorage(self.url.render_as_string(hide_password=False), options)
        if self.file:
            # With a write-ahead log this is still safe from any crash, and saves a flush per write.
            database.engine.dispose()
            sqlalchemy.event.listen(
                database.engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=NORMAL")
            )
        return database


def _reason(error: BaseException) -> str:
    """The driver's own words, without the statement and its parameters."""
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0]

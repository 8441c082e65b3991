"""Opening the database that holds studies."""

import hashlib
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from tuner.disk import check_writable, locked
from tuner.errors import InputError
from tuner.study import postgres
from tuner.study.shelf import FILES

BUSY_SECONDS = 60
OPTUNA_TABLES = {"studies", "trials", "version_info", "alembic_version"}
MARK = int.from_bytes(b"tune")
"""Set before a file's first table is made, so that a half-made one is known to be ours."""


class Unavailable(InputError):
    """The storage cannot be opened, or its server has the study locked."""


class Disconnected(InputError):
    """The storage's server went away while it was in use."""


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
        if self.url.password and str(location).count("@") > 1 + str(self.url.username).count("@"):
            # The rest of the password would be taken for the host, and shown.
            raise InputError(
                "In the storage's URL, write any @ but the one before the host as %40."
            )
        if self.url.drivername == "postgres":  # as PostgreSQL's own tools take it
            self.url = self.url.set(drivername="postgresql")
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

    @contextmanager
    def exclusively(self, name: str) -> Iterator[None]:
        refusal = (
            f"The study {name} is already running. Watch it with `tuner status`, or start "
            "another with --study NEW."
        )
        with ExitStack() as held:
            with self._explained():
                held.enter_context(self._lock(name, refusal))
            yield

    @contextmanager
    def open(self, *, create: bool = False) -> Iterator[RDBStorage]:
        if self.file and not create and not self.file.exists():
            raise InputError(
                f"There is no {self}. `tuner run` makes it, and --storage names another."
            )
        with self._explained(), ExitStack() as held:
            if create or self._is_writable():
                held.enter_context(self._lock(""))  # two that both set the tables up would collide
            database = self._connect(create)
        try:
            yield database
        except (SQLAlchemyError, StorageInternalError) as error:
            if _interrupted(error):  # and tidying up failed
                raise KeyboardInterrupt from None
            advice = " What it holds is kept, and the same command resumes." if create else ""
            kind = Disconnected if not self.file and _is_disconnection(error) else InputError
            raise kind(f"The storage {self} failed: {_reason(error)}.{advice}") from None
        finally:
            # Closing the last connection folds SQLite's log into the file, so a copy is whole.
            database.engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, StorageInternalError, RuntimeError) as error:
            raise Unavailable(f"Cannot use the storage {self}: {_reason(error)}.") from None
        except ImportError as error:
            driver = '"psycopg[binary]"' if error.name == "psycopg" else error.name
            raise InputError(f"The storage {self} needs a driver: install {driver}.") from None

    def _is_writable(self) -> bool:
        return not self.file or os.access(self.file.resolve().parent, os.W_OK)

    def _lock(self, name: str, refusal: str | None = None) -> AbstractContextManager[None]:
        """PostgreSQL keeps its own. A file's lie beside it. Other servers' are per machine."""
        if self.url.get_backend_name() == "postgresql":
            digest = hashlib.sha256(f"tuner:{name}".encode())
            error = None if refusal is None else Unavailable(refusal)
            return postgres.locked(self._engine(self._options()), digest.digest(), error)
        folder, place = Path(tempfile.gettempdir()), repr((self.url.host, self.url.database))
        if self.file:
            folder, place = self.file.resolve().parent, self.file.resolve().name
        digest = hashlib.sha256(repr((place, name)).encode())
        return locked(folder / f".tuner-{digest.hexdigest()[:16]}.lock", refusal)

    def _options(self) -> dict[str, Any]:
        if self.file:
            return {"connect_args": {"timeout": BUSY_SECONDS}}
        is_libpq = self.url.get_driver_name().startswith("psycopg")
        return {"connect_args": postgres.CONNECT_ARGS if is_libpq else {}}

    def _engine(self, options: dict[str, Any]) -> sqlalchemy.Engine:
        return sqlalchemy.create_engine(self.url, poolclass=sqlalchemy.NullPool, **options)

    def _connect(self, create: bool) -> RDBStorage:
        options = self._options()
        if self.file and not self._is_writable() and not Path(f"{self.url.database}-wal").exists():
            # SQLite would have to make its log even to read.
            uri = f"{self.file.resolve().as_uri()}?immutable=1"
            options = {"creator": partial(sqlite3.connect, uri, uri=True, check_same_thread=False)}
        with self._engine(options).connect() as connection:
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
        if create:
            FILES.create(database.engine, checkfirst=True)
        if self.file:
            # With a write-ahead log this is still safe from any crash, and saves a flush per write.
            database.engine.dispose()
            sqlalchemy.event.listen(
                database.engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=NORMAL")
            )
        return database


def _interrupted(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _interrupted(error.__context__)
    )


def _is_disconnection(error: BaseException | None) -> bool:
    """A connection broke, or none could be made."""
    if isinstance(error, DBAPIError):
        return error.connection_invalidated or error.statement is None
    return error is not None and _is_disconnection(error.__cause__)


def _reason(error: BaseException) -> str:
    """The driver's own words, without the statement and its parameters."""
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0]

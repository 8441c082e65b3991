"""Opening the database that holds studies."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
from filelock import FileLock
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from tuner.disk import check_writable
from tuner.errors import InputError

BUSY_SECONDS = 60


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

    def lock(self, name: str) -> FileLock:
        """A lock on `name` in this storage, among this machine's processes. It dies with them."""
        digest = hashlib.sha256(repr((self.url.host, self.url.database, name)).encode())
        return FileLock(Path(tempfile.gettempdir()) / f"tuner-{digest.hexdigest()[:32]}.lock")

    @contextmanager
    def open(self, *, create: bool = False) -> Iterator[RDBStorage]:
        if self.file and create:
            check_writable(self.file.parent)
            self.file.parent.mkdir(parents=True, exist_ok=True)
        elif self.file and not self.file.exists():
            raise InputError(
                f"There is no {self}. `tuner run` makes it, and --storage names another."
            )
        try:
            with self.lock(""):  # two processes that both create the tables would collide
                database = self._connect(create)
        except (SQLAlchemyError, StorageInternalError, RuntimeError) as error:
            reason = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise InputError(f"Cannot use the storage {self}: {reason}.") from None
        except ImportError as error:
            raise InputError(f"The storage {self} needs a driver: install {error.name}.") from None
        try:
            yield database
        finally:
            # Closing the last connection folds SQLite's log into the file, so a copy is whole.
            database.engine.dispose()

    def _connect(self, create: bool) -> RDBStorage:
        options: dict[str, Any] = {"connect_args": {"timeout": BUSY_SECONDS}} if self.file else {}
        probe = sqlalchemy.create_engine(self.url, poolclass=sqlalchemy.NullPool, **options)
        with probe.connect() as connection:
            tables = sqlalchemy.inspect(connection).get_table_names()
            if "studies" not in tables and not create:
                raise InputError(f"{self} holds no studies.")
            if "studies" not in tables and tables and self.file:
                raise InputError(f"{self} is another program's database. Choose another --storage.")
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

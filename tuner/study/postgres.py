"""What is particular to a PostgreSQL server as the storage."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import sqlalchemy
from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError

QUIET_SECONDS = 30
"""After which each end of a connection asks whether the other is still there."""
CONNECT_ARGS = {"connect_timeout": 10, "keepalives_idle": QUIET_SECONDS}
RENEWAL_SECONDS = 2.0


@contextmanager
def locked(engine: sqlalchemy.Engine, digest: bytes, refusal: Exception | None) -> Iterator[None]:
    """As `disk.locked`, for all machines. The server frees it when its connection ends."""
    key = sqlalchemy.literal(int.from_bytes(digest[:8], signed=True), sqlalchemy.BigInteger)
    keep_alive = func.set_config("tcp_keepalives_idle", str(QUIET_SECONDS), False)
    take, released = select(func.pg_try_advisory_lock(key), keep_alive), Event()

    def renew() -> None:
        """Servers and firewalls close a connection that is idle. A closed one is made anew."""
        while not released.wait(RENEWAL_SECONDS):
            with suppress(DBAPIError):
                connection.rollback()
                connection.execute(take)

    with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        if refusal is None:
            connection.execute(select(func.pg_advisory_lock(key)))
        elif not connection.scalar(take):
            raise refusal
        (renewing := Thread(target=renew, daemon=True)).start()
        try:
            yield
        finally:
            released.set()
            renewing.join()
            connection.invalidate()  # closes it without a word to a server that may be gone

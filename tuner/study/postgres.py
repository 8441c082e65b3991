"""What is particular to a PostgreSQL server as the storage."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy
from sqlalchemy import func, select

from tuner.errors import InputError

QUIET_SECONDS = 30
"""After which each end of a connection asks whether the other is still there."""
CONNECT_ARGS = {"connect_timeout": 10, "keepalives_idle": QUIET_SECONDS}


@contextmanager
def locked(engine: sqlalchemy.Engine, digest: bytes, refusal: str | None) -> Iterator[None]:
    """As `disk.locked`, for all machines. The server frees it when this connection ends."""
    key = sqlalchemy.literal(int.from_bytes(digest[:8], signed=True), sqlalchemy.BigInteger)
    with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        try:
            connection.exec_driver_sql(f"SET tcp_keepalives_idle = {QUIET_SECONDS}")
            if refusal is None:
                connection.execute(select(func.pg_advisory_lock(key)))
            elif not connection.scalar(select(func.pg_try_advisory_lock(key))):
                raise InputError(refusal)
            yield
        finally:
            connection.invalidate()  # closes it without a word to a server that may be gone

"""Running jobs in other processes, relaying their reports and noticing their deaths."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from tuner.errors import InputError
from tuner.workers.events import Event, Failed, Finished, Reported
from tuner.workers.local import LocalPool
from tuner.workers.pool import Pool

__all__ = ["Event", "Failed", "Finished", "LocalPool", "Pool", "Reported", "open_pool"]


def open_pool(
    cluster: str | None,
    size: int,
    say: Callable[[str], None],
    room: Callable[[Any], int] | None = None,
) -> Pool:
    """At most `size` workers: here, or behind the Dask scheduler at the address `cluster`.

    `room` tells from a Dask worker's answer to the survey how many jobs it can take at most.
    """
    if cluster is None:
        return LocalPool(size)
    if not find_spec("distributed"):
        raise InputError("--cluster needs Dask: pip install distributed")
    from tuner.workers.cluster import ClusterPool

    return ClusterPool(cluster, size, say, room or (lambda answer: size))

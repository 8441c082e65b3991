"""Running jobs in other processes, relaying their reports and noticing their deaths."""

from tuner.workers.events import Event, Failed, Finished, Reported
from tuner.workers.pool import Pool

__all__ = ["Event", "Failed", "Finished", "Pool", "Reported"]

"""A study's demonstrations, which are collected once and then kept on its shelf."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any

from tuner.demonstrations import Demonstrations
from tuner.errors import InputError
from tuner.study.definition import Definition
from tuner.study.record import Record
from tuner.study.shelf import STUDY_ITSELF
from tuner.study.storage import Storage
from tuner.training.job import Job
from tuner.workers import Pool

COLLECT = "tuner.training.collecting:collect"


class StudyDemos:
    """For an algorithm that takes none, it has none and does nothing."""

    def __init__(
        self, storage: Storage, name: str, wanted: Definition, places: Sequence[str | PathLike[str]]
    ) -> None:
        """Reads the sources, or finds that the stored study needs none."""
        self.identities: dict[str, dict[str, Any]] = {}
        self._episodes: dict[str, Demonstrations] = {}
        self._sources, baseline = {}, wanted.parsed_baseline()
        if not (places or baseline.demonstrations):
            return
        from tuner.training import sources  # and with it Gymnasium, which takes a while

        stored, is_settled, files = wanted, False, {}
        with suppress(InputError), storage.open() as database:  # there may be no such study yet
            record = Record.find(database, name)
            stored, is_settled = record.definition, bool(record.finished_count)
            files = record.shelf.files_of(STUDY_ITSELF)
        if is_settled and stored.algo == wanted.algo:
            baseline = stored.parsed_baseline()  # a dataset gives as many episodes as it did then
        self._sources = sources.read_sources(places, wanted.algo, wanted.envs, baseline)
        # A study with no finished trial may yet be defined anew, with other episodes.
        if is_settled or (not self._sources and _collects_alike(stored, wanted)):
            self._recall(stored, files)
        if lacking := [env for env in wanted.envs if env not in self._sources | self._episodes]:
            raise sources.missing(wanted.algo, lacking[0], baseline)

    def collect(self, pool: Pool, templates: Sequence[Job], timeout: float) -> list[Job]:
        """Whatever is not stored. Returns the templates with their demonstrations."""
        for job in templates:
            if job.env in self._sources and job.env not in self._episodes:
                collected = pool.call(COLLECT, (job, self._sources[job.env]), timeout)
                self._episodes[job.env], self.identities[job.env] = collected
        return [replace(job, demos=self._episodes.get(job.env)) for job in templates]

    def store(self, record: Record) -> None:
        stored = record.shelf.files_of(STUDY_ITSELF)
        for env, episodes in self._episodes.items():
            if env not in stored:
                record.shelf.offer(STUDY_ITSELF, env, 0, episodes.to_bytes())

    def _recall(self, stored: Definition, files: dict[str, bytes]) -> None:
        for env, content in files.items():
            source, identity = self._sources.get(env), stored.demos[env]
            if source is None or source.digest == identity["digest"]:
                self._episodes[env] = Demonstrations.from_bytes(content)
                self.identities[env] = identity


def _collects_alike(stored: Definition, wanted: Definition) -> bool:
    return stored.is_like(
        wanted.model_copy(update={"traits": stored.traits, "demos": stored.demos})
    )

"""The best policy of the winner's test runs on each environment, as a zipped folder."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from urllib.parse import quote
from zipfile import ZipFile, ZipInfo

from tuner.errors import InputError
from tuner.study.record import Record
from tuner.training import saved
from tuner.training.job import Job, Result


def offer(record: Record, trial: int, jobs: Sequence[Job], results: Sequence[Result]) -> None:
    for job, result in zip(jobs, results, strict=True):
        if result.policy is None or result.final_return is None:
            continue
        with ZipFile(packed := BytesIO(), "w") as archive:
            for name, content in saved.files_for(job, result).items():
                archive.writestr(ZipInfo(name), content)
        record.shelf.offer(trial, _name(job.env), result.final_return, packed.getvalue())


def save_winners(record: Record, out: Path) -> list[Path]:
    """Into `out`, or for several environments into a folder for each within it."""
    verdict, envs = record.verdict, record.definition.envs
    files = record.shelf.files_of(verdict.winner) if verdict and verdict.winner is not None else {}
    if not all(_name(env) in files for env in envs):
        raise InputError(f"The study {record.name} has no policy until its winner is tested.")
    folders = {env: out / quote(env, safe="") if len(envs) > 1 else out for env in envs}
    for folder in folders.values():
        saved.check_destination(folder)
    for env, folder in folders.items():
        with ZipFile(BytesIO(files[_name(env)])) as archive:
            saved.save(folder, {name: archive.read(name) for name in saved.FILES})
    return list(folders.values())


def _name(env: str) -> str:
    return f"policy-{quote(env, safe='')}.zip"

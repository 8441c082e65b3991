"""optuna-dashboard: serving it, and giving it a study's winner to show."""

import gc
import json
import mimetypes
import re

import optuna
import optuna_dashboard
from optuna.storages import RDBStorage, get_storage

from tuner.errors import InputError
from tuner.formats import to_json
from tuner.study import verdict
from tuner.study.export import preset_document
from tuner.study.record import Record
from tuner.study.shelf import Artifacts
from tuner.study.status import describe
from tuner.study.storage import Storage

END = "*tuner rewrites this note down to here. Yours can go below.*"


def serve(storage: Storage, host: str, port: int) -> None:
    """Runs until interrupted."""
    with storage.open() as database:
        cached = get_storage(database)  # without it, every refresh would reload every trial
        gc.set_threshold(100_000)  # a large study is millions of objects, and none is garbage
        for study in cached.get_all_studies():
            cached.get_all_trials(study._study_id, deepcopy=False)
        gc.freeze()
        try:
            optuna_dashboard.run_server(cached, host, port, Artifacts(database.engine))
        except OSError as error:
            raise InputError(
                f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port or --host."
            ) from None


def publish(database: RDBStorage, record: Record) -> None:
    """Write the result into the study's note, and offer the winner's preset and policies."""
    status = describe(record)
    winner = status["winner"]["trial"]
    record.shelf.offer(winner, "preset.json", 0, to_json(preset_document(record)).encode())
    study_id = database.get_study_id_from_name(record.name)
    for id_, name in record.shelf.keep_only(winner).items():
        kind = mimetypes.guess_type(name)[0]
        meta = {"artifact_id": id_, "filename": name, "mimetype": kind, "encoding": None}
        database.set_study_system_attr(study_id, f"artifacts:{id_}", json.dumps(meta))

    blocks = [
        'The dashboard\'s "best trial" is only the luckiest single run.',
        *verdict.result(status),
        *verdict.changes(status),
    ]
    note = "\n\n".join([f"## The winner is trial {winner}", *map(_markdown, blocks), END])
    study = optuna.load_study(study_name=record.name, storage=database)
    old = optuna_dashboard.get_note(study)
    theirs = old.rpartition(END)[2] if END in old else old and f"\n\n{old}"
    if note + theirs != old:
        optuna_dashboard.save_note(study, note + theirs)


def _markdown(block: verdict.Block) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$&~#!]", r"\\\g<0>", " ".join(text.split()))

    if isinstance(block, str):
        return plain(block)
    heading, *rows = (  # the dashboard's tables have no padding
        "".join(f"| {plain(cell)}&emsp;" for cell in row) + "|"
        for row in (block.headings, *block.rows)
    )
    return "\n".join([heading, "|:--" * len(block.headings) + "|", *rows])

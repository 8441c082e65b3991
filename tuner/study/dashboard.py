"""Serving optuna-dashboard."""

import optuna_dashboard
from optuna.storages import get_storage

from tuner.errors import InputError
from tuner.study.storage import Storage


def serve(storage: Storage, host: str, port: int) -> None:
    """Runs until interrupted."""
    with storage.open() as database:
        try:
            # `get_storage` adds a cache, without which every refresh reloads every trial.
            optuna_dashboard.run_server(get_storage(database), host=host, port=port)
        except OSError as error:
            raise InputError(
                f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port or --host."
            ) from None

"""The `tuner` command: flags in, terminal out."""

import atexit
import gc
import signal
import sys

from tuner.cli.commands import app
from tuner.errors import InputError, TrainingError


def main() -> None:
    """Exits with 0 when done, 2 for bad input, 130 when interrupted and 1 for anything else."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is a Ctrl-C
    atexit.register(gc.freeze)  # or collecting torch's objects takes a third of a second
    try:
        app(prog_name="tuner")
    except (InputError, TrainingError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)

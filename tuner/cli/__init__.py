"""The `tuner` command: flags in, terminal out.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

import atexit
import gc
import signal
import sys

from typer import Typer

from tuner.cli import carrying, training, viewing
from tuner.errors import InputError, TrainingError

app = Typer(
    help="Hyperparameter search for reinforcement learning, proven on unseen seeds.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, a storage's password among them
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(training.run, training.train, training.evaluate),
    *(viewing.status, viewing.report, viewing.dashboard),
    *(carrying.export, carrying.import_),
):
    app.command(command.__name__.rstrip("_"))(command)


def main() -> None:
    """Exits with 0 when done, 2 for bad input, 130 when interrupted and 1 for anything else."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is a Ctrl-C
    atexit.register(gc.freeze)  # or collecting torch's objects takes a third of a second
    try:
        app(prog_name="tuner")
    except (InputError, TrainingError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)

"""A run's progress as TensorBoard logs."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tuner.disk import check_writable
from tuner.errors import InputError
from tuner.training.job import CURVE_POINTS, Progress


@contextmanager
def tensorboard_log(folder: Path, steps: int) -> Iterator[Callable[[Progress], None]]:
    try:
        from tensorboard.summary import Writer
    except ImportError:
        raise InputError("--tensorboard needs TensorBoard: pip install tensorboard") from None
    check_writable(folder)
    written = 0

    def log(progress: Progress) -> None:
        nonlocal written
        for point, value in enumerate(progress.curve[written:], written + 1):
            step = point * steps // CURVE_POINTS
            writer.add_scalar("return", value, step)
            writer.add_scalar("steps_per_second", progress.steps / progress.training_seconds, step)
            writer.flush()
        written = len(progress.curve)

    with closing(Writer(str(folder.absolute()))) as writer:
        yield log

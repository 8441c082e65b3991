"""Progress on stderr: live bars in a terminal, plain lines anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from tuner.training.job import Progress

if TYPE_CHECKING:
    from tuner.study.dispatch import Snapshot

MAX_BARS = 12


class Screen:
    """Lines that stay and, in a terminal, a picture below them that changes."""

    def __init__(self, enabled: bool) -> None:
        self._console = Console(
            stderr=True, quiet=not enabled, markup=False, highlight=False, emoji=False
        )
        self.is_live = self._console.is_terminal and not self._console.is_dumb_terminal
        self.live = Live(
            console=self._console, transient=True, refresh_per_second=4, redirect_stdout=False
        )

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)

    def draw(self, heading: str, bars: list[tuple[str, float, str]]) -> None:
        """Each bar has a label, the share that is done, and a remark."""
        if not self.is_live:
            return
        table = Table.grid(padding=(0, 2))
        for label, share, remark in bars[:MAX_BARS]:
            table.add_row(label, ProgressBar(1.0, share, width=30), remark)
        picture: RenderableType = Group(heading, table)
        self.live.update(picture)
        self.live.start()


class StudyDisplay:
    def __init__(self, screen: Screen, name: str) -> None:
        self._screen, self._name = screen, name
        self._stage: str | None = None

    def say(self, line: str) -> None:
        self._screen.say(line)

    def show(self, snapshot: "Snapshot", news: str | None = None) -> None:
        count = f"{snapshot.done}/{snapshot.total}"
        outlook = [f"best {snapshot.best}"] if snapshot.best else []
        if snapshot.seconds_left is not None:
            outlook.append(f"{duration(snapshot.seconds_left)} left")
        if snapshot.stage != self._stage:
            self._stage = snapshot.stage
            self._screen.say(f"{self._name}: {snapshot.stage}, {count} done")
        if news and self._screen.is_live:
            self._screen.say(f"  {news}")
        elif news:
            self._screen.say(" | ".join([f"{snapshot.stage} {count}", news, *outlook]))
        self._screen.draw(
            ", ".join(outlook),
            [(snapshot.stage, snapshot.done / snapshot.total, count)]
            + [
                (f"  {name}", share, f"{share:.0%}")
                for name, share in (snapshot.running or {}).items()
            ],
        )


@contextmanager
def study_display(name: str, *, enabled: bool) -> Iterator[StudyDisplay]:
    screen = Screen(enabled)
    try:
        yield StudyDisplay(screen, name)
    finally:
        screen.live.stop()


@contextmanager
def training_display(
    env: str, steps: int, *, enabled: bool
) -> Iterator[Callable[[Progress], None]]:
    screen, shown_points = Screen(enabled), 0

    def show(progress: Progress) -> None:
        nonlocal shown_points
        if not progress.steps:
            return
        left = f"{duration(progress.seconds * max(steps / progress.steps - 1, 0))} left"
        if len(progress.curve) > shown_points:
            shown_points = len(progress.curve)
            screen.say(f"step {progress.steps:,} | return {progress.curve[-1]:,.1f} | {left}")
        screen.draw("", [(env, progress.steps / steps, left)])

    try:
        yield show
    finally:
        screen.live.stop()


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"

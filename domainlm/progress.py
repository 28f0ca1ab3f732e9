"""Notes, warnings and progress bars. All go to stderr, and the logger's level silences them."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

log = logging.getLogger("domainlm")

SECONDS_BETWEEN_LINES = 15
MAX_NAMED = 20


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar stands in for it while it is shown.
        print(f"{'warning: ' if record.levelno >= logging.WARNING else ''}{record.getMessage()}", file=sys.stderr)


def log_to_stderr(level: int = logging.INFO) -> None:
    log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(level)


def warn_of(failures: Sequence[object], fate: str) -> None:
    """Name the first few failures of a batch, and count the rest."""
    for failure in failures[:MAX_NAMED]:
        log.warning(str(failure))
    if rest := failures[MAX_NAMED:]:
        log.warning(f"{len(rest):,} more {fate}.")


class Advance(Protocol):
    def __call__(self, amount: float = 1, status: str = "") -> None: ...


@contextmanager
def progress(label: str | None, total: float | None, done: float = 0) -> Iterator[Advance]:
    """Show a bar with the time left, or, where stderr is no terminal, a line now and then. With no label, nothing."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    if label is None:
        yield lambda amount=1, status="": None
        return
    console = Console(stderr=True)
    if not (console.is_terminal and log.isEnabledFor(logging.INFO)):
        yield _Lines(label, total, done)
        return
    columns = TextColumn(label, markup=False), BarColumn(20), TaskProgressColumn(), TimeRemainingColumn()
    status_column = TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, status_column, console=console, transient=True, redirect_stdout=False, refresh_per_second=2
    ) as bar:
        # The bar of a lone task would stand at 0% until the end. With no total, it pulses.
        task = bar.add_task("", total=None if total == 1 else total, completed=done)  # type: ignore[arg-type]
        yield lambda amount=1, status="": bar.update(task, advance=amount, description=status)


class _Lines:
    def __init__(self, label: str, total: float | None, done: float) -> None:
        self.label, self.total = label, total
        self.done = self.done_at_start = done
        self.started = self.shown = time.monotonic()

    def __call__(self, amount: float = 1, status: str = "") -> None:
        self.done += amount
        now = time.monotonic()
        if now - self.shown < SECONDS_BETWEEN_LINES or self.done in (self.done_at_start, self.total):
            return
        self.shown = now
        if self.total:
            left = (now - self.started) * (self.total - self.done) / (self.done - self.done_at_start)
            log.info(f"{self.label}: {self.done / self.total:.0%}, {timedelta(seconds=round(left))} left  {status}")
        else:
            log.info(f"{self.label}: {self.done:,.0f}  {status}")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def size(count: float) -> str:
    """A number of bytes, as people say it."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} B"

"""Progress and notices. Both go through the `seensaid` logger or to standard error, never to output."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from seensaid.base.messages import for_message, one_line

_SECONDS_BETWEEN_LINES = 30
_is_nested = ContextVar("is_nested", default=False)


def _make_safe(record: logging.LogRecord) -> bool:
    """On the logger and not on a handler, so that a host program's handlers get the same text."""
    record.msg, record.args = for_message(record.getMessage()), None
    return True


log = logging.getLogger("seensaid")
log.addFilter(_make_safe)


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that counts finished items: a bar on a terminal, a line now and then in a log.

    One that is opened inside another is silent.
    """
    if _is_nested.get():
        yield lambda count: None
        return
    _is_nested.set(True)
    try:
        with _shown(label, total, done) as advance:
            yield advance
    finally:
        _is_nested.set(False)


@contextmanager
def _shown(label: str, total: int, done: int) -> Iterator[Callable[[int], None]]:
    # Imported late, since the commands that start quickest show no progress.
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    if not (console.is_terminal and log.isEnabledFor(logging.INFO)):
        yield _line_counter(label, total, done)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(one_line(label), total=total, completed=done)
        yield lambda count: bar.advance(task, count)


def _line_counter(label: str, total: int, done_before: int) -> Callable[[int], None]:
    started = last_line = time.monotonic()
    done = done_before

    def advance(count: int) -> None:
        nonlocal done, last_line
        done += count
        now = time.monotonic()
        if now - last_line >= _SECONDS_BETWEEN_LINES and done > done_before:
            last_line = now
            left = (now - started) * (total - done) / (done - done_before)
            log.info("%s: %d of %d, %s left", label, done, total, timedelta(seconds=round(left)))

    return advance

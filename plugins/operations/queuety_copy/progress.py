"""Shows how far a copy has come: as bars on a terminal, and as a line now and then in a log."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

import click
import rich.progress
from rich.console import Console

Stage: TypeAlias = Callable[[str, int | None], Callable[[int], None]]
"""Begins a stage with a title and a total, if known. Returns what to call with each page's size."""

_LINE_SECONDS = 5


@contextlib.contextmanager
def showing_progress() -> Iterator[Stage]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _in_lines
        return
    columns = [*rich.progress.Progress.get_default_columns(), rich.progress.MofNCompleteColumn()]
    with rich.progress.Progress(*columns, console=console, transient=True) as bars:

        def in_bars(title: str, total: int | None) -> Callable[[int], None]:
            task = bars.add_task(title, total=total)
            return lambda count: bars.advance(task, count)

        yield in_bars


def _in_lines(title: str, total: int | None) -> Callable[[int], None]:
    done, due = 0, 0.0

    def advance(count: int) -> None:
        nonlocal done, due
        done += count
        if time.monotonic() >= due or done == total:
            due = time.monotonic() + _LINE_SECONDS
            click.echo(f"{title}: {done:,}" + (f" of {total:,}" if total else ""), err=True)

    return advance

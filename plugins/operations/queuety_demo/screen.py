"""What the demo prints."""

import io
import json
import os
import sys
from collections.abc import Callable, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from queuety_core import Queuety, RunReport, State, hookimpl, one_line

_COUNTS = {"pending": "yellow", "processing": "blue", "done": "green", "failed": "red"}


class _Console(Console):
    """A console that survives a closed pipe."""

    def on_broken_pipe(self) -> None:
        """Go on unseen, as under `| head`. rich would exit, even from the worker's thread."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Screen:
    """Prints the demo. As a plugin of its app, it also prints a line for each run."""

    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # Not every terminal has a ✓.
        self._console = _Console(highlight=False, markup=False, emoji=False)

    @hookimpl
    def queuety_run_observer(self, app: Queuety) -> Callable[[Sequence[RunReport]], None]:
        def show(runs: Sequence[RunReport]) -> None:
            for run in runs:
                self.line(*_describe(run, app))

        return show

    def heading(self, text: str) -> None:
        self._console.print(Text("\n").append(text, "bold"))

    def line(self, *parts: str | tuple[str, str]) -> None:
        # Left to the terminal to wrap, a path or a command can still be copied.
        self._console.print(Text.assemble("  ", *parts), soft_wrap=True)

    def commands(self, commands: dict[str, str]) -> None:
        width = max(map(len, commands))
        for command, purpose in commands.items():
            self.line((command.ljust(width), "cyan"), (f"  # {purpose}", "dim"))

    def counts(self, app: Queuety) -> None:
        table = Table(box=None, pad_edge=False, header_style="dim")
        table.add_column("Queue")
        for state in _COUNTS:
            table.add_column(state.title(), justify="right")
        rows = {queue.name: queue.stats for queue in app.queues()} | {"total": app.stats()}
        for name, stats in rows.items():
            counts = {colour: getattr(stats, state) for state, colour in _COUNTS.items()}
            cells = [Text(str(n), colour if n else "dim") for colour, n in counts.items()]
            table.add_row(Text(name), *cells, style="bold" if name == "total" else None)
        self._indented(table)

    def _indented(self, content: RenderableType) -> None:
        self._console.print(Padding.indent(content, 2))


def label(job: int, name: str) -> tuple[tuple[str, str], str]:
    return (f"{job} ", "dim"), f"{one_line(name).removeprefix('demo.'):<13}"


def _describe(run: RunReport, app: Queuety) -> list[str | tuple[str, str]]:
    if run.state is State.DONE:
        text = f"done on attempt {run.attempt}" if run.attempt > 1 else "done"
        result = json.dumps(app.get(run.id).result)
        return [("✓ ", "green"), *label(run.id, run.name), f"{text} ", (result, "dim")]
    colour, text = ("red", "failed for good") if run.state.ended else ("yellow", "will retry")
    detail = (f" ({one_line(run.detail or '')})", "dim")
    return [("✗ ", colour), *label(run.id, run.name), (text, colour), detail]

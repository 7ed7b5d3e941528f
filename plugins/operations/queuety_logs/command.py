"""`queuety logs`."""

import itertools
from collections.abc import Iterator

import click

from queuety_core import Queuety, one_line
from queuety_logs.stream import LOGS, LogLine
from queuety_streams import stream_command


@stream_command(LOGS, "line")
def logs(app: Queuety, job_id: int, lines: Iterator[LogLine]) -> None:
    """Print what a job has logged. Its workers need [logs] store = true."""
    is_empty = True
    for attempt, its_lines in itertools.groupby(lines, lambda line: line.attempt):
        is_empty = False
        click.echo(f"Attempt {attempt}")
        for line in its_lines:
            first, *more = line.message.splitlines() or [""]
            head = f"{line.at:%Y-%m-%d %H:%M:%S} {line.level.upper()} {line.logger}"
            click.echo(one_line(f"  {head}: {first}"))
            for text in more:  # Indented further, so that it cannot pass for another record.
                click.echo(f"    {one_line(text)}")
    if is_empty:
        is_on = app.settings.section("logs").store
        advice = "" if is_on else " Workers store them if [logs] has store = true."
        click.echo(f"Job {job_id} has no stored log lines.{advice}", err=True)

"""`queuety logs`."""

import itertools
from collections.abc import Iterator

import click

from queuety_core import Queuety, one_line
from queuety_logs.stream import LOGS, LogLine
from queuety_streams import run_of, stream_command


@stream_command(LOGS, "line")
def logs(app: Queuety, job_id: int, lines: Iterator[LogLine]) -> None:
    """Print what a job has logged. Its workers need [logs] store = true."""
    is_empty = True
    for title, titled in itertools.groupby(_titled(app, job_id, lines), lambda pair: pair[0]):
        is_empty = False
        click.echo(title)
        for _, line in titled:
            first, *more = line.message.splitlines() or [""]
            head = f"{line.at:%Y-%m-%d %H:%M:%S} {line.level.upper()} {line.logger}"
            click.echo(one_line(f"  {head}: {first}"))
            for text in more:  # Indented further, so that it cannot pass for another record.
                click.echo(f"    {one_line(text)}")
    if is_empty:
        is_on = app.settings.section("logs").store
        advice = "" if is_on else " Workers store them if [logs] has store = true."
        click.echo(f"Job {job_id} has no stored log lines.{advice}", err=True)


def _titled(app: Queuety, job_id: int, lines: Iterator[LogLine]) -> Iterator[tuple[str, LogLine]]:
    """Name each line's run, as the job's page numbers it."""
    read_at, job = app.now(), app.get(job_id)
    for line in lines:
        if line.at.timestamp() > read_at:  # It is being followed, and another run may have begun.
            read_at, job = app.now(), app.get(job_id)
        yield f"Run {run_of(job, line.attempt, line.at)}, attempt {line.attempt}", line

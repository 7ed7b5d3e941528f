"""`queuety logs`."""

import itertools
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from queuety_core import Query, Queuety, json_option, one_line, pass_app, print_json

if TYPE_CHECKING:
    from queuety_logs.stream import LogLine

_POLL_SECONDS = 0.2


@click.command()
@click.argument("id", type=int)
@click.option("--follow", "-f", is_flag=True, help="Keep printing new lines until the job ends.")
@json_option
@pass_app
def logs(app: Queuety, id: int, follow: bool, as_json: bool) -> None:
    """Print what a job has logged. Its workers need [logs] store = true."""
    from queuety_logs.stream import is_full

    lines = _lines(app, app.get(id).id, follow)
    if not as_json:
        _print_text(app, id, lines)
    elif follow:
        for line in lines:
            print_json(line, indent=None)
    else:
        print_json(list(lines))
    if is_full(app, id):
        click.echo("The job's log reached its cap, and later lines were dropped.", err=True)


def _lines(app: Queuety, job_id: int, follow: bool) -> Iterator["LogLine"]:
    from queuety_logs.stream import logs_of

    after = 0
    while True:
        # The state first: a job's lines are stored before its ending is.
        rows = app.driver.select(Query(ids=[job_id]), bodies=False) if follow else []
        while lines := logs_of(app, job_id, after):
            yield from lines
            after = lines[-1].number
        if not rows or rows[0].finished_at:
            return
        time.sleep(_POLL_SECONDS)


def _print_text(app: Queuety, job_id: int, lines: Iterator["LogLine"]) -> None:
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

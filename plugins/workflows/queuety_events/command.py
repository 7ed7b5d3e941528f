"""`queuety events`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

import queuety_events  # Its names load at first use, so `--help` loads none of them.
from queuety_core import Queuety, json_option, one_line, pass_app, print_json

if TYPE_CHECKING:
    from queuety_events.stream import Event


@click.command()
@click.argument("id", type=int)
@click.option("--follow", "-f", is_flag=True, help="Keep printing new events until the job ends.")
@click.option("--after", metavar="N", type=int, default=0, help="Start after this event's number.")
@json_option
@pass_app
def events(app: Queuety, id: int, follow: bool, after: int, as_json: bool) -> None:
    """Print the events that a job has emitted."""
    app.get(id)
    found = queuety_events.follow(app, id, after) if follow else _stored(app, id, after)
    if as_json and not follow:
        print_json(list(found))
    elif as_json:
        for event in found:
            print_json(event, indent=None)
    else:
        for event in found:
            value = json.dumps(event.value, ensure_ascii=False)
            click.echo(one_line(f"{event.number} {event.at:%Y-%m-%d %H:%M:%S} {value}"))
    if queuety_events.is_full(app, id):
        click.echo("The job's events reached their cap, and later ones were dropped.", err=True)


def _stored(app: Queuety, job_id: int, after: int) -> Iterator["Event"]:
    while page := queuety_events.events_of(app, job_id, after):
        yield from page
        after = page[-1].number

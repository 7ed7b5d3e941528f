"""`queuety events`."""

import json
from collections.abc import Iterator

import click

from queuety_core import Queuety, one_line
from queuety_events.stream import EVENTS, Event
from queuety_streams import stream_command


@stream_command(EVENTS, "event")
def events(app: Queuety, job_id: int, found: Iterator[Event]) -> None:
    """Print the events that a job has emitted."""
    for event in found:
        value = json.dumps(event.value, ensure_ascii=False)
        click.echo(one_line(f"{event.number} {event.at:%Y-%m-%d %H:%M:%S} {value}"))

"""`queuety events`."""

import json
from collections.abc import Iterator

import click

from queuety_core import Queuety, one_line
from queuety_events.stream import EVENTS, Event
from queuety_streams import stream_command


@stream_command(EVENTS, "event")
def events(app: Queuety, job_id: int, found: Iterator[Event]) -> None:
    """Print the events that a job has emitted. Secrets are masked, except with --json."""
    from queuety_search import Masker  # Not at the top, so that `--help` does not load it.

    masker = Masker(app)
    clean = masker.cleaner(app.get(job_id))
    for event in found:
        value = json.dumps(masker.value(event.value, clean), ensure_ascii=False)
        click.echo(one_line(f"{event.number} {event.at:%Y-%m-%d %H:%M:%S} {value}"))

"""The stream that holds a job's events, and reads of it that do not wait."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from queuety_core import Queuety, StreamEntry

STREAM = "events"


@dataclass(frozen=True)
class Event:
    """One value that a job emitted. Numbers start at 1, and have no gaps."""

    number: int
    attempt: int
    at: datetime
    value: Any


def as_event(entry: StreamEntry) -> Event:
    return Event(entry.number, entry.attempt, entry.at, entry.value)


def events_of(app: Queuety, job_id: int, after: int = 0, *, limit: int = 1000) -> list[Event]:
    """Return the events that are stored so far, from the one that follows number `after`."""
    return [*map(as_event, app.streams.read(job_id, STREAM, after=after, limit=limit))]


def is_full(app: Queuety, job_id: int) -> bool:
    """Whether the job's events reached the cap, so that later ones were dropped."""
    return any(info.is_full for info in app.streams.named(STREAM, [job_id]))


def as_json(event: Event) -> dict[str, Any]:
    return vars(event) | {"at": event.at.isoformat()}

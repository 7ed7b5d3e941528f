"""The stream that holds a job's events."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from queuety_streams import StreamReader


@dataclass(frozen=True)
class Event:
    """One value that a job emitted. Numbers start at 1, and have no gaps."""

    number: int
    attempt: int
    at: datetime
    value: Any


EVENTS = StreamReader("events", lambda entry: Event(**vars(entry)))

events_of = EVENTS.read
follow = EVENTS.follow
is_full = EVENTS.is_full

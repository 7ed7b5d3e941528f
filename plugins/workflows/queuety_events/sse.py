"""The text of server-sent events."""

import json
import re
from collections.abc import Iterator
from datetime import datetime

from queuety_core import InvalidArgument, Queuety
from queuety_events.stream import EVENTS
from queuety_streams import News

KEEP_ALIVE_SECONDS = 15.0
"""A proxy closes a silent connection, and a server notices a lost browser only by writing."""


def server_sent_events(
    app: Queuety, job_id: int, last_event_id: str | None = None
) -> Iterator[bytes]:
    """Return the body of a `text/event-stream` response, for a WSGI view to stream."""
    reports = EVENTS.news(app, job_id, number_in(last_event_id), KEEP_ALIVE_SECONDS)
    return (encode(news) for news in reports)


def number_in(last_event_id: str | None) -> int:
    """Return the number of the last event that a browser has, from its `Last-Event-ID` header."""
    if not last_event_id:
        return 0
    if not re.fullmatch(r"[0-9]{1,9}", str(last_event_id)):
        raise InvalidArgument(
            f"Last-Event-ID must be an event's number, not {last_event_id!r:.60}."
        )
    return int(last_event_id)


def encode(news: News) -> bytes:
    """Write a message for each event. JSON has no line breaks, so a value cannot forge one."""
    messages = [
        f"id: {event.number}\ndata: {json.dumps(vars(event), default=datetime.isoformat)}\n\n"
        for event in news.entries
    ]
    if news.ending:
        messages.append(f"event: end\ndata: {json.dumps(news.ending._asdict())}\n\n")
    return ("".join(messages) or ": waiting\n\n").encode()

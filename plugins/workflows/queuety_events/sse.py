"""The text of server-sent events."""

import json
import re

from queuety_core import InvalidArgument
from queuety_events.poller import News
from queuety_events.stream import as_json

KEEP_ALIVE_SECONDS = 15.0
"""A proxy closes a silent connection, and a server notices a lost browser only by writing."""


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
    messages = [f"id: {e.number}\ndata: {json.dumps(as_json(e))}\n\n" for e in news.events]
    if news.ending:
        messages.append(f"event: end\ndata: {json.dumps(news.ending._asdict())}\n\n")
    return ("".join(messages) or ": waiting\n\n").encode()

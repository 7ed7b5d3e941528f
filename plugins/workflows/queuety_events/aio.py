"""Follows a job's events from async code. A follower holds no thread and no connection."""

from collections.abc import AsyncIterator

from queuety_core import Queuety
from queuety_events import sse
from queuety_events.stream import EVENTS

__all__ = ["follow", "server_sent_events"]

follow = EVENTS.follow_async


def server_sent_events(
    app: Queuety, job_id: int, last_event_id: str | None = None
) -> AsyncIterator[bytes]:
    """Return the body of a `text/event-stream` response, for an ASGI view to stream."""
    reports = EVENTS.news_async(app, job_id, sse.number_in(last_event_id), sse.KEEP_ALIVE_SECONDS)
    return (sse.encode(news) async for news in reports)

"""Follows a job's events from async code. A follower holds no thread and no connection."""

import asyncio
import math
from collections.abc import AsyncIterator

from queuety_core import Queuety
from queuety_events import poller, sse
from queuety_events.followers import events_in, start_at
from queuety_events.poller import News, Position
from queuety_events.stream import Event

__all__ = ["follow", "server_sent_events"]


def follow(app: Queuety, job_id: int, after: int = 0) -> AsyncIterator[Event]:
    """Yield the events after number `after`, past and then live, until the job has ended.

    Raises `JobNotFound` if there is no such job, or it is deleted meanwhile.
    """
    reports = _news(app, start_at(job_id, after), math.inf)
    return (event async for news in reports for event in events_in(news, job_id))


def server_sent_events(
    app: Queuety, job_id: int, last_event_id: str | None = None
) -> AsyncIterator[bytes]:
    """Return the body of a `text/event-stream` response, for an ASGI view to stream."""
    position = start_at(job_id, sse.number_in(last_event_id))
    return (sse.encode(news) async for news in _news(app, position, sse.KEEP_ALIVE_SECONDS))


async def _news(app: Queuety, position: Position, patience: float) -> AsyncIterator[News]:
    news = News()
    while not news.ending:
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[News] = loop.create_future()
        poller.ask(app, position, patience, answer, loop.call_soon_threadsafe)
        news = await answer
        position = position._replace(after=position.after + len(news.events))
        yield news

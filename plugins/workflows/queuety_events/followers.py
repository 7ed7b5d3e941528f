"""Follows a job's events from synchronous code."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future

from queuety_core import InvalidArgument, JobNotFound, Queuety, as_integer
from queuety_events import poller, sse
from queuety_events.poller import News, Position
from queuety_events.stream import Event


def follow(app: Queuety, job_id: int, after: int = 0) -> Iterator[Event]:
    """Yield the events after number `after`, past and then live, until the job has ended.

    Raises `JobNotFound` if there is no such job, or it is deleted meanwhile.
    """
    reports = _news(app, start_at(job_id, after), math.inf)
    return (event for news in reports for event in events_in(news, job_id))


def server_sent_events(
    app: Queuety, job_id: int, last_event_id: str | None = None
) -> Iterator[bytes]:
    """Return the body of a `text/event-stream` response, for a WSGI view to stream."""
    position = start_at(job_id, sse.number_in(last_event_id))
    return (sse.encode(news) for news in _news(app, position, sse.KEEP_ALIVE_SECONDS))


def start_at(job_id: int, after: int) -> Position:
    """Check a follower's arguments. A bad one must not reach the reads that all others share."""
    if isinstance(job_id, bool) or not isinstance(job_id, int):
        raise InvalidArgument(f"A job's id is a whole number, not {job_id!r:.60}.")
    return Position(job_id if 0 < job_id < 2**63 else 0, as_integer(after, "after", least=0))


def events_in(news: News, job_id: int) -> Sequence[Event]:
    if news.ending and news.ending.state is None:
        raise JobNotFound(f"There is no job {job_id}.")
    return news.events


def _news(app: Queuety, position: Position, patience: float) -> Iterator[News]:
    news = News()
    while not news.ending:
        answer = Future[News]()
        poller.ask(app, position, patience, answer)
        try:
            news = answer.result()
        finally:
            answer.cancel()  # After an interrupt, the poller must stop looking for this follower.
        position = position._replace(after=position.after + len(news.events))
        yield news

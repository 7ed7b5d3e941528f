"""Reads and follows one of the streams that jobs have, for the plugin that writes it."""

import math
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Generic, TypeVar

from queuety_core import InvalidArgument, JobNotFound, Queuety, StreamEntry, as_integer
from queuety_streams.poller import News, Position, ask

T = TypeVar("T")


@dataclass(frozen=True)
class StreamReader(Generic[T]):
    """Gives the entries of the stream `name` as what `convert` makes of them."""

    name: str
    convert: Callable[[StreamEntry], T]

    def read(self, app: Queuety, job_id: int, after: int = 0, *, limit: int = 1000) -> list[T]:
        """Return what is stored so far, from the entry that follows number `after`."""
        return [*map(self.convert, app.streams.read(job_id, self.name, after=after, limit=limit))]

    def read_all(self, app: Queuety, job_id: int, after: int = 0) -> Iterator[T]:
        """Yield what `read` would return with no limit, reading a page at a time."""
        while page := self.read(app, job_id, after):
            yield from page
            after += len(page)

    def is_full(self, app: Queuety, job_id: int) -> bool:
        """Whether the job's stream reached its cap, so that later entries were dropped."""
        return any(info.is_full for info in app.streams.named(self.name, [job_id]))

    def follow(self, app: Queuety, job_id: int, after: int = 0) -> Iterator[T]:
        """Yield the entries after number `after`, past and then live, until the job has ended.

        Raises `JobNotFound` if there is no such job, or it is deleted meanwhile.
        """
        reports = self.news(app, job_id, after)
        return (entry for news in reports for entry in self._entries_in(news, job_id))

    def follow_async(self, app: Queuety, job_id: int, after: int = 0) -> AsyncIterator[T]:
        """As `follow`, for async code. A follower holds no thread and no connection."""
        reports = self.news_async(app, job_id, after)
        return (entry async for news in reports for entry in self._entries_in(news, job_id))

    def news(
        self, app: Queuety, job_id: int, after: int, patience: float = math.inf
    ) -> Iterator[News]:
        """Yield entries as they come, an empty `News` after `patience` seconds, and the ending."""

        def reports(position: Position) -> Iterator[News]:
            news = News()
            while not news.ending:
                answer = Future[News]()
                ask(app, self.name, position, patience, answer)
                try:
                    news = answer.result()
                finally:
                    answer.cancel()  # After an interrupt, the poller must stop looking for it.
                position = position._replace(after=position.after + len(news.entries))
                yield news

        return reports(_start_at(job_id, after))

    def news_async(
        self, app: Queuety, job_id: int, after: int, patience: float = math.inf
    ) -> AsyncIterator[News]:
        """As `news`, for async code."""
        import asyncio  # Every command loads this module.

        async def reports(position: Position) -> AsyncIterator[News]:
            news = News()
            while not news.ending:
                loop = asyncio.get_running_loop()
                answer: asyncio.Future[News] = loop.create_future()
                ask(app, self.name, position, patience, answer, loop.call_soon_threadsafe)
                news = await answer
                position = position._replace(after=position.after + len(news.entries))
                yield news

        return reports(_start_at(job_id, after))

    def _entries_in(self, news: News, job_id: int) -> Iterator[T]:
        if news.ending and news.ending.state is None:
            raise JobNotFound(f"There is no job {job_id}.")
        return map(self.convert, news.entries)


def _start_at(job_id: int, after: int) -> Position:
    """Check a follower's arguments. A bad one must not reach the reads that all others share."""
    if isinstance(job_id, bool) or not isinstance(job_id, int):
        raise InvalidArgument(f"A job's id is a whole number, not {job_id!r:.60}.")
    return Position(job_id if 0 < job_id < 2**63 else 0, as_integer(after, "after", least=0))

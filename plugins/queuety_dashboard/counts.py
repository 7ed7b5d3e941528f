"""The readings whose cost grows with the table. A big table's are shared, and may lag a little."""

import dataclasses
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from queuety_core import PAUSED, Query, QueueInfo, Queuety, Stats
from queuety_dashboard.cache import Memo
from queuety_dashboard.chart import MINUTES, Chart, chart_of
from queuety_dashboard.searches import NotYet, Searches

T = TypeVar("T")

BIG = 100_000
"""Below this many jobs, counting takes milliseconds, so every request counts afresh."""

# Seconds that a page waits: for what it can do without, for its search, and for a first count.
_EXTRAS, _SEARCH, _FIRST_COUNT = 0.5, 0.7, 3.0


@dataclasses.dataclass(frozen=True)
class FailureGroup:
    error_class: str | None
    name: str
    queue: str
    count: int


class Tallies:
    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._size: int | None = None
        self._queues = Memo(self._read_queues)
        self._chart = Memo(self._read_chart)
        self._failures = Memo(self._read_failures)
        self._searches = Searches()

    def deadline(self) -> float:
        """Return when a page that starts now should stop waiting for fresh counts."""
        return time.monotonic() + _EXTRAS

    def queues(self, *, patient: bool = True) -> list[QueueInfo]:
        """Describe the queues. If that is very slow and the caller is not patient, raise."""
        if (found := self.queues_by(self.deadline())) is not None:
            return found
        try:
            return self._queues.start().result(None if patient else _FIRST_COUNT)
        except TimeoutError:
            raise NotYet from None

    def queues_by(self, deadline: float) -> list[QueueInfo] | None:
        if (queues := self._by(deadline, self._queues)) is None:
            return None
        paused = self._app.scan(PAUSED)  # A switch must not lag behind its click.
        return [dataclasses.replace(q, paused=PAUSED + q.name in paused) for q in queues]

    def chart_by(self, deadline: float) -> Chart | None:
        return self._by(deadline, self._chart)

    def failures_by(self, deadline: float) -> list[FailureGroup] | None:
        return self._by(deadline, self._failures)

    def search(self, key: Hashable, read: Callable[[], T]) -> T:
        """Return what `read` does, or raise `NotYet` and keep reading for the next to ask."""
        return self._searches.result(key, read, _SEARCH) if self._is_big() else read()

    def expire(self) -> None:
        """Read again at the next request, so that an operator sees what they have changed."""
        memos: list[Memo[Any]] = [self._queues, self._chart, self._failures]
        for memo in memos:
            memo.expire()
        self._searches.forget()

    def _by(self, deadline: float, memo: Memo[T]) -> T | None:
        return memo.within(deadline - time.monotonic()) if self._is_big() else memo.read()

    def _is_big(self) -> bool:
        if self._size is None:  # Until the first count, the newest id is an upper bound.
            newest = self._app.driver.select(Query(order="newest", limit=1), bodies=False)
            self._size = newest[0].id if newest else 0
        return self._size >= BIG

    def _read_queues(self) -> list[QueueInfo]:
        queues = self._app.queues()
        self._size = job_count(total(queues))
        return queues

    def _read_chart(self) -> Chart:
        driver = self._app.driver
        first = int(driver.now() // 60) - MINUTES + 1
        ended = Query(statuses=["done", "failed"], ended_since=first * 60.0)
        return chart_of(driver.count(ended, ["status", "minute"]), first)

    def _read_failures(self) -> list[FailureGroup]:
        counts = self._app.driver.count(
            Query(statuses=["failed"]), ["error_class", "name", "queue"]
        )
        groups = [FailureGroup(kind, name, queue, n) for (kind, name, queue), n in counts.items()]
        return sorted(groups, key=lambda group: (-group.count, group.name, group.queue))


def total(queues: list[QueueInfo]) -> Stats:
    return Stats(**{name: sum(getattr(q.stats, name) for q in queues) for name in vars(Stats())})


def job_count(stats: Stats) -> int:
    return int(sum(vars(stats).values()) - stats.ready)

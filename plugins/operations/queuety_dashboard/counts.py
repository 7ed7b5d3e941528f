"""The queries whose cost grows with the table. On a big table they are cached, and may lag."""

import dataclasses
import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from typing import Any, TypeVar

from queuety_core import PAUSED, GroupInfo, LimitInfo, Query, QueueInfo, Queuety, Stats
from queuety_dashboard.cached_query import CachedQuery
from queuety_dashboard.chart import MINUTES, Chart, chart_of
from queuety_dashboard.failures import FailureCount
from queuety_dashboard.matches import newest_id
from queuety_dashboard.searches import BackgroundSearches, NotReady, SearchProgress
from queuety_limits import most_pressing
from queuety_search import PendingCounts, count_pending, total_stats

T = TypeVar("T")

BIG = 100_000
"""Below this many jobs, counting takes milliseconds, so every request counts afresh."""

MOST_LIMITS = 100
MOST_GROUPS = 100

_CONTENT_FILTERS = frozenset(["words", "text", "payload", "meta", "group", "error"])

# How many seconds a page waits for a big table.
_OPTIONAL_WAIT = 0.5  # For counts that it can be shown without.
_SEARCH_WAIT = 0.7
_FIRST_COUNT_WAIT = 3.0


class Counts:
    """Counts jobs for the pages. A method that takes a deadline returns None if it is missed."""

    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._size: int | None = None
        self._queues = CachedQuery(self._read_queues)
        self._chart = CachedQuery(self._read_chart)
        self._failures = CachedQuery(self._read_failures)
        self._limits = CachedQuery(self._read_limits)
        self._groups = CachedQuery(self._read_groups)
        self._pending = CachedQuery(lambda: count_pending(app))
        self._searches = BackgroundSearches()
        self._payload_searches = BackgroundSearches()

    def deadline(self) -> float:
        """Return when a page that starts now should stop waiting for fresh counts."""
        return time.monotonic() + _OPTIONAL_WAIT

    def queues(self, *, wait: bool = True) -> list[QueueInfo]:
        """Describe the queues. Without `wait`, raise `NotReady` if that is very slow."""
        if (found := self.queues_by(self.deadline())) is not None:
            return found
        try:
            return self._queues.start().result(None if wait else _FIRST_COUNT_WAIT)
        except TimeoutError:
            raise NotReady from None

    def queues_by(self, deadline: float) -> list[QueueInfo] | None:
        if (queues := self._by(deadline, self._queues)) is None:
            return None
        paused = self._app.scan(PAUSED)  # Never cached, so that a click shows at once.
        return [dataclasses.replace(q, paused=PAUSED + q.name in paused) for q in queues]

    def chart_by(self, deadline: float) -> Chart | None:
        return self._by(deadline, self._chart)

    def failures_by(self, deadline: float) -> list[FailureCount] | None:
        return self._by(deadline, self._failures)

    def pending(self) -> PendingCounts:
        """Count each queue's pending jobs by what they wait for."""
        return self._waited_for(self._pending)

    def split_by(
        self, deadline: float, queues: list[QueueInfo]
    ) -> tuple[list[QueueInfo], PendingCounts | None]:
        """Count these queues' pending jobs by kind, and give the queues that count's totals.

        The queues were counted at another moment, and a page's figures must add up.
        """
        if (split := self._by(deadline, self._pending)) is None:
            return queues, None
        own = {info.name: split.by_queue.get(info.name, Counter()) for info in queues}
        return [_with_totals(q, own[q.name]) for q in queues], PendingCounts(split.kinds, own)

    def limits(self) -> list[LimitInfo]:
        """Return the limits in use, most waiting jobs first. Cut the list at `MOST_LIMITS`."""
        return self._waited_for(self._limits)

    def groups(self) -> dict[str, list[GroupInfo]]:
        """Return each busy queue's groups, the busiest first. Cut each list at `MOST_GROUPS`."""
        return self._waited_for(self._groups)

    def search(
        self, key: Hashable, read: Callable[[SearchProgress], T], filters: Collection[str] = ()
    ) -> T:
        """Return what `read` does, or raise `NotReady` and keep reading for the next to ask."""
        # Large payloads make these slow in a small table too. Other lists must not wait for them.
        if not _CONTENT_FILTERS.isdisjoint(filters):
            return self._payload_searches.result(key, read, _SEARCH_WAIT)
        if self._is_big():
            return self._searches.result(key, read, _SEARCH_WAIT)
        return read(SearchProgress())

    def expire(self) -> None:
        """Read again at the next request, so that an operator sees what they have changed."""
        queries: list[CachedQuery[Any]] = [self._queues, self._chart, self._failures, self._limits]
        for cached in (*queries, self._groups, self._pending):
            cached.expire()
        self._searches.forget()
        self._payload_searches.forget()

    def _waited_for(self, cached: CachedQuery[T]) -> T:
        found = self._by(self.deadline(), cached)
        return cached.start().result() if found is None else found

    def _by(self, deadline: float, cached: CachedQuery[T]) -> T | None:
        return cached.within(deadline - time.monotonic()) if self._is_big() else cached.read()

    def _is_big(self) -> bool:
        if self._size is None:  # Until the first count, the newest id is an upper bound.
            self._size = newest_id(self._app)
        return self._size >= BIG

    def _read_queues(self) -> list[QueueInfo]:
        queues = self._app.queues()
        self._size = job_count(total_stats(queues))
        return queues

    def _read_chart(self) -> Chart:
        first = int(self._app.now() // 60) - MINUTES + 1
        ended = Query(statuses=["done", "failed"], ended_since=first * 60.0)
        return chart_of(self._app.count(ended, ["status", "minute"]), first)

    def _read_failures(self) -> list[FailureCount]:
        counts = self._app.count(Query(statuses=["failed"]), ["error_class", "name", "queue"])
        return [FailureCount(kind, name, queue, n) for (kind, name, queue), n in counts.items()]

    def _read_groups(self) -> dict[str, list[GroupInfo]]:
        busy = [info.name for info in self.queues() if info.stats.ready or info.stats.processing]
        return {queue: self._app.groups(queue, MOST_GROUPS + 1) for queue in busy}

    def _read_limits(self) -> list[LimitInfo]:
        others = self._app.plugins.hook.queuety_dashboard_limits(app=self._app)
        limits = [*self._app.limits(MOST_LIMITS + 1), *(info for found in others for info in found)]
        return most_pressing(limits, MOST_LIMITS + 1)


def _with_totals(info: QueueInfo, kinds: Counter[str]) -> QueueInfo:
    stats = dataclasses.replace(info.stats, pending=kinds.total(), ready=kinds["ready"])
    wait = info.oldest_wait if stats.ready else None
    return dataclasses.replace(info, stats=stats, oldest_wait=wait)


def job_count(stats: Stats) -> int:
    return int(sum(vars(stats).values()) - stats.ready)

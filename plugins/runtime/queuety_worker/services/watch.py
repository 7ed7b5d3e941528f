"""Lets one idle worker act on the database's news for all that are like it."""

import math
from collections.abc import Collection, Sequence, Set

from queuety_core import Driver, JobRow, Listener, Query
from queuety_engine import Engine

_MOST_COUNTED = 256
_OVERDUE_SECONDS = 0.1
"""Until jobs have waited this long, one worker at a time sees to them. Quick jobs that are spread
over many workers share no commits, so a moment's delay would make more work, and so more delay."""


class Watch:
    """Tells the listener which queues this worker waits for, and when others must step in.

    A worker that has become busy keeps the watch until there is a job that it cannot start.
    """

    def __init__(self, engine: Engine, driver: Driver, threads: int) -> None:
        self._engine = engine
        self._driver = driver
        self._threads = threads
        self.listener: Listener | None = None
        self.queues: frozenset[str] = frozenset()
        self._kind = ""
        self._has_it: bool | None = None

    @property
    def is_unshared(self) -> bool:
        """Whether the driver has every listener act for itself."""
        return self._has_it is None

    @property
    def is_standby(self) -> bool:
        """Whether another worker acts for this one."""
        return self._has_it is False and bool(self.queues)

    def join(self, free: Set[str], empty: Set[str], names: Collection[str]) -> bool:
        """Wait for the queues that it has room for, once all are empty. Return whether it added any
        to a listener that may have dropped their news."""
        if free <= self.queues or not free <= empty:
            return False
        # A worker can act only for those that would run the same jobs and the same timers.
        plugins, caps = self._engine.app.plugins.loaded, self._engine.caps
        self._kind = repr((sorted(names), sorted(plugins), sorted(caps.items())))
        had_any = bool(self.queues)
        self._ask(free | self.queues if self.is_unshared else free)
        return had_any and self.is_unshared

    def pass_on(self, free: Set[str], empty: set[str]) -> bool:
        """Give it up if jobs wait that this worker has no room for, and return whether it has.

        Queues that turn out to have no jobs are added to `empty`.
        """
        if not self.queues:
            return False
        self._ask(self.queues)
        if self.is_unshared or not (full := self.queues - free):
            return False
        if calling := self._workers_for(full - empty) if self._has_it else 1:
            self.leave(calling)
        else:
            empty |= full
        return calling > 0

    def seen_to(self) -> set[str]:
        """Return the queues in which another worker, which has the watch, is keeping up."""
        heads = self._heads(self.queues, 1).values()
        late = self._overdue([job for head in heads for job in head])
        return set(self.queues).difference(job.queue for job in late)

    def note_look(self) -> None:
        if self.listener:
            self.listener.note_look()

    def leave(self, calling: int = 1) -> None:
        self._ask(frozenset(), calling)

    def _ask(self, queues: Set[str], calling: int = 1) -> None:
        self.queues = frozenset(queues)
        if self.listener:
            self._has_it = self.listener.watch(self.queues, self._kind, calling)

    def _workers_for(self, queues: Set[str]) -> int:
        """Return how many workers the ready jobs need. One that fills up calls further ones."""
        jobs = [job for head in self._heads(queues, _MOST_COUNTED).values() for job in head]
        if len(jobs) <= self._threads:
            return min(len(jobs), 1)
        return max(1, math.ceil(len(self._overdue(jobs)) / self._threads))

    def _heads(self, queues: Set[str], most: int) -> dict[str, list[JobRow]]:
        """Return the next jobs of each queue that has any. A cap may leave room for few of them."""
        heads = {}
        for queue in queues & set(self._driver.ready_queues() if queues else ()):
            limit = min(most, self._threads + 1) if queue in self._engine.caps else most
            ready = Query(statuses=["ready"], queue=queue, order="priority", limit=limit)
            heads[queue] = self._driver.select(ready, bodies=False)
        return heads

    def _overdue(self, jobs: Sequence[JobRow]) -> list[JobRow]:
        ready_by = self._driver.now() - _OVERDUE_SECONDS if jobs else 0
        return [job for job in jobs if job.available_at <= ready_by]

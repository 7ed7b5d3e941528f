"""Decides which pending jobs could start now. Every report and filter asks here, so they agree."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from queuety_core import Grouping, JobRow, Query, Queuety

_FIRST_IDS = 20
_CLOSE_ENOUGH = 0.001  # In seconds. It leaves out the jobs that became ready in the same moment.


class Runnable:
    """The ready jobs at one moment, and the parked ones that a worker would make ready then.

    There may be no worker, and whoever is to start one goes by these figures.
    """

    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._now = app.now()
        self._due = Query(statuses=["delayed"], available_by=self._now)

    def __contains__(self, row: JobRow) -> bool:
        return row.status == "ready" or self._is_due(row) or row.id in self._overdue

    def count_parked(
        self, by: Sequence[Grouping], queue: str | None = None
    ) -> Counter[tuple[Any, ...]]:
        """Count those whose status does not yet say that they are ready, as `app.count` would."""
        counts = Counter(self._app.count(replace(self._due, queue=queue), by))
        counts.update(tuple(getattr(row, name) for name in by) for row in self._overdue_in(queue))
        return counts

    def oldest_wait(self, queue: str) -> float | None:
        """Return the longest that any of the queue's jobs has been able to run."""
        due = replace(self._due, queue=queue, order="due", limit=1)
        rows = [
            *self._longest_ready(queue),
            *(self._app.select(due) if (queue,) in self._queues_with_due else ()),
            *self._overdue_in(queue),
        ]
        return max((max(0.0, self._now - row.available_at) for row in rows), default=None)

    def _longest_ready(self, queue: str) -> list[JobRow]:
        """Return some ready jobs, among them the one that has been ready for longest.

        No index has ready jobs by that time. But no job is ready before it is pushed, so the first
        few ids mostly settle it.
        """
        ready = Query(statuses=["ready"], queue=queue)
        rows = self._app.select(replace(ready, order="id", limit=_FIRST_IDS))
        since = min((row.available_at for row in rows), default=0) - _CLOSE_ENOUGH
        if len(rows) == _FIRST_IDS and rows[-1].created_at < since:
            rows += self._app.select(replace(ready, available_by=since, order="due", limit=1))
        return rows

    @cached_property
    def _queues_with_due(self) -> Container[tuple[Any, ...]]:
        return self._app.count(self._due, ["queue"])

    @cached_property
    def _overdue(self) -> dict[int, JobRow]:
        found = self._app.plugins.hook.queuety_overdue_jobs(app=self._app)
        return {row.id: row for rows in found for row in rows if not self._is_due(row)}

    def _is_due(self, row: JobRow) -> bool:
        return row.status == "delayed" and row.available_at <= self._now

    def _overdue_in(self, queue: str | None) -> list[JobRow]:
        return [row for row in self._overdue.values() if queue in (None, row.queue)]

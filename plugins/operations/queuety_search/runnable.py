"""Decides which pending jobs could start now. Every report and filter asks here, so they agree."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from queuety_core import Grouping, JobRow, Query, Queuety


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
        """Return how long the job at the head of the queue has been able to run."""
        due = replace(self._due, queue=queue, limit=1)
        heads = [
            *self._app.select(Query(statuses=["ready"], queue=queue, order="priority", limit=1)),
            *(self._app.select(due) if (queue,) in self._queues_with_due else ()),
            *self._overdue_in(queue),
        ]
        return max((max(0.0, self._now - row.available_at) for row in heads), default=None)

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

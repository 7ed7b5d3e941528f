"""Where pruning has come to, so that it need not read again each job that a plugin keeps."""

import math
import operator
from collections.abc import Collection, Sequence

from queuety_core import LONG_TEXTS, JobRow, Query, Status

_PRUNED: tuple[Status, ...] = ("done", "skipped", "cancelled")
_SWEEPS_IN_A_RETENTION = 10
_BATCH_BYTES = 4 * 2**20
_long_texts = operator.attrgetter(*LONG_TEXTS)


class Sweep:
    """Passes over the jobs of one status by the time at which they ended, oldest first.

    No driver can sort them cheaply across queues. So when a batch is mostly kept, the range of
    times is narrowed until one batch covers it. Jobs that ended at one moment are paged by id.
    """

    def __init__(self, status: Status, rest: float) -> None:
        """After catching up, wait `rest` seconds before asking about the kept jobs again."""
        self._status = status
        self._rest = rest
        self._since: float | None = None
        self._until: float | None = None
        self._after: int | None = None
        self._restart_at = math.inf

    def query(self, cutoff: float, most: int) -> Query:
        if cutoff >= self._restart_at:
            self._since = self._until = self._after = None
            self._restart_at = math.inf
        until = cutoff if self._until is None else self._until
        return Query(
            statuses=[self._status],
            ended_since=self._since,
            ended_by=until,
            after=self._after,
            order="id" if until == self._since else None,
            limit=most,
            most_bytes=_BATCH_BYTES,
        )

    def advance(self, query: Query, rows: Sequence[JobRow], kept: Collection[int]) -> bool:
        """Note what the query found, and return whether more jobs may be due."""
        times = sorted(row.finished_at or 0 for row in rows if row.id in kept)
        until, was_narrowed = query.ended_by or 0, self._until is not None
        size = sum(len(text.encode()) for row in rows for text in _long_texts(row) if text)
        if len(rows) < (query.limit or 0) and size < _BATCH_BYTES:
            if times or was_narrowed:
                self._since = math.nextafter(until, math.inf)
            if self._since is not None and not was_narrowed:
                self._restart_at = min(self._restart_at, until + self._rest)
            self._until = self._after = None
            return was_narrowed
        if query.order:
            self._until, self._after = until, rows[-1].id
        elif 2 * len(times) > len(rows):
            middle = times[len(times) // 2]
            is_narrower = middle < until or middle == self._since
            self._until = middle if is_narrower else math.nextafter(middle, -math.inf)
        return True


def new_sweeps(retention: float) -> list[Sweep]:
    return [Sweep(status, retention / _SWEEPS_IN_A_RETENTION) for status in _PRUNED]

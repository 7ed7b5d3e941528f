"""Finds and locks ready jobs for a claim, without reading through any backlog."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from queuety_core import PAUSED
from queuety_mysql.sql import Execute, marks

SIZE = "LENGTH(payload) + COALESCE(LENGTH(meta), 0)"
READY = "queuety_jobs FORCE INDEX (queuety_by_status) WHERE status = 'ready'"
UNGROUPED = f"{READY} AND queue = %s AND is_grouped = 0"
GROUPED = "queuety_jobs FORCE INDEX (queuety_by_turn) WHERE turn_queue = %s"
_TOP = "AND priority < %s ORDER BY priority DESC LIMIT 1"
_AT_ONCE = 100


def distinct(
    execute: Execute, column: str, source: str, params: tuple[Any, ...], after: str = ""
) -> Iterator[str]:
    """Yield a column's values in order, by hopping along an index. DISTINCT would read it all."""
    page = f"SELECT {column} FROM {source} AND {column} > %s ORDER BY {column} LIMIT {_AT_ONCE}"
    text = f"SELECT {column}, COUNT(*) FROM ({page}) AS page GROUP BY {column}"
    while counts := dict(execute(text, (*params, after))):
        yield from sorted(counts)
        if sum(counts.values()) < _AT_ONCE:
            return
        after = max(counts)


class ReadyJobs:
    """One queue's ready jobs, as `TurnChoice` reads them."""

    def __init__(self, execute: Execute, queue: str) -> None:
        self._execute = execute
        self._queue = queue

    def top_priorities(self, below: int, full: list[str]) -> Sequence[Any]:
        queue, grouped_top = self._queue, f"SELECT (SELECT priority FROM {GROUPED} {_TOP})"
        ((grouped, ungrouped, is_paused),) = self._execute(
            f"{grouped_top}, (SELECT priority FROM {UNGROUPED} {_TOP}), "
            "EXISTS (SELECT 1 FROM queuety_cells WHERE cell_key = %s)",
            (queue, below, queue, below, PAUSED + queue),
        )
        while full and grouped is not None and not self.groups(grouped, "", full, 1):
            ((grouped,),) = self._execute(grouped_top, (queue, grouped))
        return is_paused, grouped, ungrouped

    def groups(self, priority: int, last: str, skipped: list[str], limit: int) -> list[str]:
        source, params = f"{GROUPED} AND priority = %s", (self._queue, priority, *skipped)
        if skipped:
            source += f" AND group_key NOT IN {marks(len(skipped))}"
        names = distinct(self._execute, "group_key", source, params, last)
        if last:
            source += " AND group_key <= %s"
            earlier = distinct(self._execute, "group_key", source, (*params, last))
            names = itertools.chain(names, earlier)
        return list(itertools.islice(names, limit))

    def lock_heads(self, priority: int, after: dict[str, int], limit: int) -> list[Any]:
        head = f"AND priority = %s AND id > %s ORDER BY id LIMIT {limit} FOR UPDATE SKIP LOCKED"
        rows, groups = [], list(after)
        for start in range(0, len(groups), _AT_ONCE):
            selects: list[str] = []
            params: list[Any] = []
            for name in groups[start : start + _AT_ONCE]:
                source = f"{GROUPED} AND group_key = %s" if name else UNGROUPED
                selects.append(f"(SELECT id, group_key, {SIZE} FROM {source} {head})")
                params += [self._queue, *[name] * bool(name), priority, after[name]]
            rows += self._execute(" UNION ALL ".join(selects), tuple(params))
        return rows

"""What a `Query` means, for rows in a list."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from queuety_core import Grouping, JobRow, Query

_EQUAL = ("queue", "name", "group", "worker", "unique_key", "cancelling", "error_class")
_CONDITIONS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    **{name: (name, operator.eq) for name in _EQUAL},
    "after": ("id", operator.gt),
    "before": ("id", operator.lt),
    "error": ("error", operator.contains),
    "created_since": ("created_at", operator.ge),
    "ended_since": ("finished_at", operator.ge),
    "ended_by": ("finished_at", operator.le),
    "available_by": ("available_at", operator.le),
    "lease_by": ("lease_until", operator.le),
}
_LISTS = {"statuses": "status", "wait_keys": "wait_key"}
_ORDERS: dict[str, Callable[[JobRow], Any]] = {
    "id": operator.attrgetter("id"),
    "newest": lambda row: -row.id,
    "priority": lambda row: (-row.priority, row.id),
    "due": operator.attrgetter("available_at"),
    "ended": lambda row: -(row.finished_at or 0),
}


def matching(rows: Iterable[JobRow], query: Query) -> list[JobRow]:
    """Apply each condition but `ids`. As in SQL, a column that is None meets none."""
    for name, column in _LISTS.items():
        if (listed := getattr(query, name)) is not None:
            at, allowed = JobRow._fields.index(column), set(listed)
            rows = [row for row in rows if row[at] in allowed]
    for name, (column, test) in _CONDITIONS.items():
        if (wanted := getattr(query, name)) is not None:
            at = JobRow._fields.index(column)
            rows = [row for row in rows if row[at] is not None and test(row[at], wanted)]
    return list(rows)


def in_order(rows: Iterable[JobRow], query: Query) -> list[JobRow]:
    return sorted(rows, key=_ORDERS[query.order or "id"])[: query.limit]


def group_of(row: JobRow, name: Grouping) -> Any:
    if name != "minute":
        return getattr(row, name)
    return None if row.finished_at is None else int(row.finished_at // 60)

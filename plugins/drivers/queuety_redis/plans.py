"""Chooses the index for a query. `lua/searches.lua` follows the plan."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from queuety_core import ENDED, LIVE, PARKED, Grouping, Query
from queuety_redis.rows import MAX_ID, Fields, id_text

_ALL_IDS = (id_text(1), id_text(MAX_ID))
_EQUAL = ("queue", "name", "worker", "unique_key", "cancelling", "error_class", "group")
_CONDITIONS = {
    "statuses": ("status", "among"),
    "wait_keys": ("wait_key", "among"),
    **{name: (name, "equals") for name in _EQUAL},
    "error": ("error", "contains"),
    "after": ("id", "at_least"),
    "before": ("id", "at_most"),
    "created_since": ("created_at", "at_least"),
    "ended_since": ("finished_at", "at_least"),
    "ended_by": ("finished_at", "at_most"),
    "available_by": ("available_at", "at_most"),
    "lease_by": ("lease_until", "at_most"),
}
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "equals": operator.eq,
    "among": lambda value, wanted: value in wanted,
    "contains": operator.contains,
    "at_least": operator.ge,
    "at_most": operator.le,
}
_ORDERS: dict[str, Callable[[Fields], Any]] = {
    "id": lambda job: job["id"],
    "newest": lambda job: -job["id"],
    "priority": lambda job: (-job["priority"], job["id"]),
    "due": lambda job: (job["available_at"], job["id"]),
    "ended": lambda job: (-(job.get("finished_at") or 0), -job["id"]),
}


class Condition(NamedTuple):
    column: str
    test: str
    wanted: Any


class Plan(NamedTuple):
    """Where to look for a query's jobs, and what to check of each job that is found there."""

    source: Literal["given", "unique", "waiters", "cancelling", "sorted", "ids"]
    order: str | None
    """The order in which the index gives its jobs."""
    conditions: Sequence[Condition]
    statuses: Sequence[str] = ()
    queue: str | None = None
    keys: Sequence[str] = ()
    least: float | str | None = None
    most: float | str | None = None

    def to_send(self) -> dict[str, Any]:
        return self._asdict() | {"is_reversed": self.order in ("newest", "ended")}

    def can_count(self, by: Sequence[Grouping]) -> bool:
        """Whether the indexes alone can give these counts, so that no job need be read."""
        known = {"status", "queue"} if self.source in ("ids", "sorted") else set()
        if self.order == "ended" and self.least is not None and self.most is None:
            known.add("minute")
        if self.source == "waiters":
            known.add("wait_key")
        is_whole = self.source == "ids" and (self.least, self.most) == _ALL_IDS
        if is_whole and {"ready", "processing"}.issuperset(self.statuses):
            known.add("group")
        if is_whole and set(PARKED).issuperset(self.statuses):
            known.add("waits_for")
        return bool(known) and not self.conditions and known.issuperset(by)


def conditions_of(query: Query, *, but: Iterable[str] = ()) -> list[Condition]:
    """Return the query's conditions, other than `ids`."""
    given = {name: value for name, value in vars(query).items() if value is not None}
    given.pop("most_bytes", None)
    if query.after is not None:
        given["after"] = _least_id(query)
    if query.before is not None:
        given["before"] = _greatest_id(query)
    for name in given.keys() & {"statuses", "wait_keys"}:
        given[name] = dict.fromkeys(given[name], True)
    names = given.keys() - {"ids", "order", "limit", *but}
    return [Condition(*_CONDITIONS[name], given[name]) for name in names]


def meets(job: Fields, conditions: Iterable[Condition]) -> bool:
    for column, test, wanted in conditions:
        value = job.get(column, False if column == "cancelling" else None)
        if value is None or not _TESTS[test](value, wanted):
            return False
    return True


def in_order(jobs: Iterable[Fields], query: Query) -> list[Fields]:
    listed = sorted(jobs, key=_ORDERS[query.order]) if query.order else list(jobs)
    return listed[: query.limit]


def plan_for(query: Query) -> Plan:
    statuses = set(LIVE + ENDED if query.statuses is None else query.statuses)
    by_id = "newest" if query.order == "newest" else "id"

    def by_status(source: Any, order: str, *bounds: str, **range: Any) -> Plan:
        conditions = conditions_of(query, but=("statuses", "queue", *bounds))
        return Plan(source, order, conditions, [*statuses], query.queue, **range)

    if query.ids is not None:
        return Plan("given", by_id, conditions_of(query))
    if query.unique_key is not None and statuses.issubset(LIVE):
        return Plan("unique", query.order, conditions_of(query), keys=[query.unique_key])
    if query.wait_keys is not None and statuses.issubset(PARKED):
        known = ["wait_keys", "statuses"] if statuses == set(PARKED) else ["wait_keys"]
        conditions = conditions_of(query, but=known)
        return Plan("waiters", "priority", conditions, keys=[*set(query.wait_keys)])
    if query.cancelling and statuses == {"processing"}:
        return Plan("cancelling", by_id, conditions_of(query))
    if statuses == {"ready"} and query.order == "priority":
        return by_status("sorted", "priority")
    if statuses == {"delayed"} and _suits(query, "due", query.available_by):
        return by_status("sorted", "due", "available_by", most=query.available_by)
    if statuses.issubset(ENDED) and _suits(query, "ended", query.ended_since, query.ended_by):
        times = {"least": query.ended_since, "most": query.ended_by}
        return by_status("sorted", "ended", "ended_since", "ended_by", **times)
    ids = {"least": id_text(_least_id(query)), "most": id_text(_greatest_id(query))}
    return by_status("ids", by_id, "after", "before", **ids)


def _suits(query: Query, order: str, *bounds: float | None) -> bool:
    """Whether an index by time gives the query's order, or narrows a query that has none."""
    return query.order == order or (not query.order and any(b is not None for b in bounds))


def _least_id(query: Query) -> int:
    return min(max((query.after or 0) + 1, 0), MAX_ID + 1)


def _greatest_id(query: Query) -> int:
    return MAX_ID if query.before is None else min(max(query.before - 1, 0), MAX_ID)

"""Turns a `Query` into SQL, and names the index that serves it.

A queue's table changes faster than its statistics. Left to choose, the server often scans and
sorts, and a locking search then locks every row that it reads.
"""

from typing import Any, NamedTuple

from queuety_core import ENDED, LIVE, PARKED, Query
from queuety_mysql.sql import marks, numbers
from queuety_mysql.tables import listed

_TESTS = {
    "after": "id > %s",
    "before": "id < %s",
    "queue": "queue = %s",
    "name": "name = %s",
    "worker": "worker = %s",
    "group": "group_key = %s",
    "unique_key": "unique_key = %s",
    "cancelling": "cancelling = %s",
    "error": "LOCATE(%s, error) > 0",
    "error_class": "error_class = %s",
    "created_since": "pushed_at >= %s",
    "ended_since": "finished_at >= %s",
    "ended_by": "finished_at <= %s",
    "available_by": "available_at <= %s",
    "lease_by": "lease_until <= %s",
}
_ORDERS = {
    "id": "id",
    "newest": "id DESC",
    "priority": "priority DESC, id",
    "ended": "finished_at DESC",
    "due": "available_at",
}
BY_ID = "FORCE INDEX (PRIMARY)"
LOCKS = {"no": "", "wait": " FOR UPDATE", "skip": " FOR UPDATE SKIP LOCKED"}


class Search(NamedTuple):
    """The parts of a statement that finds jobs."""

    hint: str
    where: str
    params: tuple[Any, ...]
    order: str | None
    limit: int | None

    def narrowed(self, condition: str, *params: Any) -> "Search":
        return self._replace(where=f"{self.where} AND {condition}", params=self.params + params)

    def unordered(self, columns: str) -> str:
        return f"SELECT {columns} FROM queuety_jobs {self.hint} WHERE {self.where}"

    def select(self, columns: str) -> str:
        order = f" ORDER BY {self.order}" if self.order else ""
        limit = "" if self.limit is None else f" LIMIT {int(self.limit)}"
        return self.unordered(columns) + order + limit


def search_for(query: Query) -> Search:
    given = {name: value for name, value in vars(query).items() if value is not None}
    given.pop("most_bytes", None)
    statuses = tuple(s for s in LIVE + ENDED if query.statuses is None or s in query.statuses)
    found = Search("", "TRUE", (), _ORDERS.get(query.order or ""), query.limit)
    if not statuses:
        return found.narrowed("FALSE")
    for name, test in _TESTS.items():
        if name in given:
            found = found.narrowed(test, given[name])
    if query.wait_keys is not None:
        found = found.narrowed(f"wait_key IN {marks(len(query.wait_keys))}", *query.wait_keys)
    if statuses != LIVE + ENDED:
        found = found.narrowed(f"status IN {listed(statuses)}")
    return _with_index(found, query, statuses)


def _with_index(search: Search, query: Query, statuses: tuple[str, ...]) -> Search:
    def using(index: str, *condition: Any) -> Search:
        forced = search._replace(hint=f"FORCE INDEX ({index})")
        return forced.narrowed(*condition) if condition else forced

    if query.ids is not None:
        return using("PRIMARY", f"id IN {numbers(query.ids)}")
    if query.unique_key is not None and set(statuses) <= set(LIVE):
        return using("queuety_by_unique_key", "live_key = %s", query.unique_key)
    if (keys := query.wait_keys) is not None and set(statuses) <= set(PARKED):
        return using("queuety_by_wait_key", f"parked_key IN {marks(len(keys))}", *keys)
    if statuses == ("delayed",) and (query.available_by is not None or query.order == "due"):
        found = using("queuety_by_due", "due_at IS NOT NULL")
        if query.available_by is not None:
            found = found.narrowed("due_at <= %s", query.available_by)
        return found._replace(order="due_at") if query.order in (None, "due") else found
    is_timed = query.order == "ended" or (query.ended_by, query.ended_since) != (None, None)
    if is_timed and set(statuses) <= set(ENDED):
        return using("queuety_by_ending", f"ended_as IN {listed(statuses)}")
    by_id = query.order in ("id", "newest") or (query.after, query.before) != (None, None)
    if statuses == ("processing",) or (len(statuses) < len(LIVE + ENDED) and not by_id):
        return using("queuety_by_status")
    if query.queue is not None and len(statuses) == len(LIVE + ENDED):
        search = search.narrowed(f"status IN {listed(statuses)}")  # The index begins with it.
    # Whether it is quicker to walk the ids depends on how common the status is.
    return search._replace(hint="USE INDEX (PRIMARY, queuety_by_status)")

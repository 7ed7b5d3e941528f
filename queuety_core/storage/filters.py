"""Turns a user's filters into a query, and applies an action to all the jobs that match."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import TypedDict

from queuety_core.base.arguments import Duration, as_name, as_seconds, as_timestamp, storable
from queuety_core.base.errors import InvalidArgument, suggestion
from queuety_core.model.options import check_option_names
from queuety_core.model.records import State
from queuety_core.model.rows import ENDED, LIVE, PENDING, Query, Status
from queuety_core.protocols import Store

MAX_ID = 2**63 - 1

_BATCH = 500
_UNIX_TIME = 1e9


class Filters(TypedDict, total=False):
    """Narrow a set of jobs. A job must match all that are given."""

    ids: Sequence[int] | None
    state: State | str | None
    queue: str | None
    name: str | None
    error: str | None
    error_class: str | None
    since: datetime | Duration | None


def query_for(store: Store, filters: Filters, allowed: Sequence[Status] = (*LIVE, *ENDED)) -> Query:
    check_option_names(filters, Filters.__annotations__)
    ids, state, since = filters.get("ids"), filters.get("state"), filters.get("since")
    queue, name = filters.get("queue"), filters.get("name")
    error = _as_text(filters.get("error"), "error")
    error_class = _as_text(filters.get("error_class"), "error_class")
    if error or error_class:
        allowed = [status for status in allowed if status != "done"]  # Success clears the error.
    return Query(
        ids=None if ids is None else _as_ids(ids),
        statuses=[status for status in allowed if state is None or status in _statuses(state)],
        queue=None if queue is None else as_name(queue, "queue"),
        name=None if name is None else as_name(name, "name"),
        error=error,
        error_class=error_class,
        created_since=None if since is None else _as_start(store, since),
    )


def as_id(value: int) -> int:
    """Return a job id, or 0 for a number that no job can have."""
    if isinstance(value, bool) or not isinstance(value, int):
        raise InvalidArgument(f"A job's id is a whole number, not {value!r}.")
    return value if 0 < value <= MAX_ID else 0


def in_batches(
    store: Store,
    query: Query,
    act: Callable[[dict[int, float]], list[int]],
    dry_run: bool,
    on_progress: Callable[[int, int], None] | None,
) -> int:
    """Call `act` with small batches of the matching jobs, and return how many it changed.

    Each id comes with its place in the whole, from 0 to 1. Jobs pushed meanwhile are left alone.
    """
    newest = store.select(Query(order="newest", limit=1), bodies=False)
    query = dataclasses.replace(query, before=newest[0].id + 1 if newest else 0)
    total = sum(store.count(query, ["status"]).values())
    if dry_run or not total:
        return total
    seen = changed = 0
    page = dataclasses.replace(query, order="id", limit=_BATCH)
    while rows := store.select(page, bodies=False):
        changed += len(act({row.id: min(1, (seen + n) / total) for n, row in enumerate(rows)}))
        seen += len(rows)
        if on_progress:
            on_progress(min(seen, total), total)
        page = dataclasses.replace(page, after=rows[-1].id)
    return changed


def _statuses(state: str) -> Sequence[str]:
    names = [member.value for member in State]
    if state not in names:
        hint = suggestion(str(state), names) or f" The states are {', '.join(names)}."
        raise InvalidArgument(f"There is no state {state!r}.{hint}")
    return PENDING if state == State.PENDING else [state]


def _as_ids(ids: Sequence[int]) -> list[int]:
    if not isinstance(ids, Iterable):
        raise InvalidArgument(f"ids must be a list of job ids, not {ids!r}.")
    return [job for job in map(as_id, ids) if job]


def _as_text(value: str | None, what: str) -> str | None:
    if not isinstance(value, str | None):
        raise InvalidArgument(f"{what} must be a string, not {value!r}.")
    return value and storable(value)


def _as_start(store: Store, since: datetime | Duration) -> float:
    if isinstance(since, datetime):
        return as_timestamp(since, "since")
    seconds = as_seconds(since, "since")
    if seconds >= _UNIX_TIME and not isinstance(since, timedelta):
        raise InvalidArgument(
            f"since counts seconds back from now, and {since!r} looks like a Unix time. "
            "For a moment, give a datetime."
        )
    return store.now() - seconds

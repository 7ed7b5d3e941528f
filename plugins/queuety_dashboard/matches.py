"""Finds the jobs that match filters, without holding many payloads in memory at once.

A payload may have a megabyte, so a list first finds its ids and then reads a few jobs at a time.
"""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, get_args

from queuety_core import CLAIM_BYTES, Change, JobRecord, JobRow, Query, Queuety, State, Status

PENDING: tuple[Status, ...] = ("ready", "delayed", "waiting")
MAX_ID = 2**63 - 1

_STATUSES: tuple[Status, ...] = get_args(Status)
_BATCH = 5000


@dataclass(frozen=True)
class Matches:
    """The jobs that a query selects, newest first. Each iteration reads them again."""

    app: Queuety
    query: Query

    def __iter__(self) -> Iterator[Change]:
        for row in itertools.chain.from_iterable(self.batches()):
            meta = json.loads(row.meta) if row.meta else {}
            yield Change(row.id, row.name, row.queue, meta, state_of(row.status))

    def ids(self, most: int | None = None) -> list[int]:
        rows = itertools.chain.from_iterable(self.batches())
        return [row.id for row in itertools.islice(rows, most)]

    def batches(self) -> Iterator[list[JobRow]]:
        page = replace(self.query, order="newest", limit=_BATCH)
        while rows := self.app.driver.select(page, bodies=False):
            yield rows
            page = replace(page, before=rows[-1].id)


def query_for(app: Queuety, filters: Mapping[str, Any]) -> Query:
    """Return the query behind `app.jobs(**filters)`, which has no way to leave out payloads."""
    app.jobs(**{**filters, "ids": []})  # Refuses bad filters.
    statuses = [s for s in _STATUSES if filters.get("state") in (None, state_of(s))]
    if filters.keys() & {"error", "error_class"}:  # Success clears the error.
        statuses = [status for status in statuses if status != "done"]
    if isinstance(since := filters.get("since"), datetime):
        since = since.timestamp()
    elif since is not None:
        since = app.driver.now() - since
    same = {name: filters[name] for name in filters.keys() - {"state", "since"}}
    same |= {name: same[name].replace("\0", "\\x00") for name in same.keys() - {"ids"}}
    if "ids" in same:
        same["ids"] = [id for id in same["ids"] if id <= MAX_ID]
    return Query(statuses=statuses, created_since=since, **same)


def newest_ids(app: Queuety, query: Query, limit: int, before: int | None = None) -> list[int]:
    bound = None if before is None else min(before, MAX_ID)
    page = replace(query, order="newest", limit=limit, before=bound)
    return [row.id for row in app.driver.select(page, bodies=False)]


def newest_id(app: Queuety) -> int:
    return max(newest_ids(app, Query(), 1), default=0)


def records(app: Queuety, ids: Sequence[int]) -> Iterator[JobRecord]:
    """Yield those of the jobs that still exist, in the order given."""
    size = max(1, CLAIM_BYTES // app.settings.max_payload_bytes)
    for start in range(0, len(ids), size):
        batch = ids[start : start + size]
        found = {job.id: job for job in app.jobs(ids=batch, limit=size)}
        yield from (found[id] for id in batch if id in found)


def state_of(status: Status) -> State:
    return State.PENDING if status in PENDING else State(status)

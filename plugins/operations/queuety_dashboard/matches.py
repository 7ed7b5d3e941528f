"""Finds the jobs that a viewer's filters match, without holding many payloads in memory at once.

A payload may have a megabyte, so a list first finds its ids and then reads a few jobs at a time.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from queuety_core import (
    CLAIM_BYTES,
    PENDING,
    JobRecord,
    JobRow,
    Query,
    Queuety,
    Search,
    SearchStep,
    State,
    Status,
)
from queuety_search import Masker

MAX_ID = 2**63 - 1


@dataclass(frozen=True)
class Matches:
    """The jobs that match as a viewer sees them, newest first. Each use reads them again.

    Every list, count and change goes through here. One that matched the stored text instead
    would let a viewer guess a masked value, one character at a time.
    """

    app: Queuety
    search: Search
    test: Callable[[JobRow], bool] | None = None
    """One more condition that the database cannot apply."""

    @classmethod
    def of(cls, app: Queuety, filters: Mapping[str, Any]) -> Self:
        """Take the filters of `app.jobs`, and the `words` of the search box."""
        search = Search.of(app, **{name: it for name, it in filters.items() if name != "words"})
        return cls(app, search.mentioning(filters.get("words")).through(Masker(app).row))

    @property
    def is_scan(self) -> bool:
        """Whether jobs must be read one by one, since the database cannot tell which match."""
        return self.search.reads_jobs or self.test is not None

    def where(self, **conditions: Any) -> Self:
        return replace(self, search=self.search.where(**conditions))

    def before(self, id: int | None) -> Self:
        return self if id is None else self.where(before=min(id, MAX_ID))

    def among(self, statuses: Sequence[Status]) -> Self:
        return replace(self, search=self.search.among(statuses))

    def __iter__(self) -> Iterator[JobRow]:
        return (row for step in self.steps() for row in step.rows)

    def ids(self, most: int | None = None) -> list[int]:
        rows = self if self.test else self.search.rows(most)
        return [row.id for row in itertools.islice(rows, most)]

    def count(self) -> int:
        if self.is_scan:
            return sum(len(step.rows) for step in self.steps())
        return sum(self.app.count(self.search.query, ["status"]).values())

    def steps(self) -> Iterator[SearchStep]:
        for step in self.search.steps():
            yield step._replace(rows=[*filter(self.test, step.rows)])


def newest_id(app: Queuety) -> int:
    rows = app.select(Query(order="newest", limit=1))
    return rows[0].id if rows else 0


def records(app: Queuety, ids: Sequence[int]) -> Iterator[JobRecord]:
    """Yield those of the jobs that still exist, in the order given."""
    size = max(1, CLAIM_BYTES // app.settings.max_payload_bytes)
    for start in range(0, len(ids), size):
        batch = ids[start : start + size]
        found = {job.id: job for job in app.jobs(ids=batch, limit=size)}
        yield from (found[id] for id in batch if id in found)


def state_of(status: Status) -> State:
    return State.PENDING if status in PENDING else State(status)

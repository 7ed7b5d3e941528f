"""Reads all of a store's jobs or cells, a page at a time, so that memory does not grow."""

import itertools
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from queuety_core import AttemptRow, Cell, JobRow, Query, Store

_FIRST_SIZE = 8
_MOST_ROWS = 500
_PAGE_BYTES = 4 * 2**20
_FLAGS = [name for name, kind in JobRow.__annotations__.items() if kind is bool]


class JobPage(NamedTuple):
    """Jobs by rising id, and their history in the same order."""

    rows: list[JobRow]
    attempts: list[AttemptRow]

    @classmethod
    def read(cls, store: Store, after: int, limit: int) -> "JobPage":
        rows = store.select(Query(after=after, order="id", limit=limit))
        attempts = store.history([row.id for row in rows]) if rows else []
        return cls(
            [*map(_with_booleans, rows)], sorted(attempts, key=operator.attrgetter("job_id"))
        )

    def characters(self) -> int:
        values = itertools.chain(*self.rows, *self.attempts)
        return sum(len(value) for value in values if isinstance(value, str))


def job_pages(store: Store) -> Iterator[JobPage]:
    after, size = 0, _FIRST_SIZE
    while (page := JobPage.read(store, after, size)).rows:
        yield page
        after, size = page.rows[-1].id, _next_size(size, page.characters())


def cell_pages(store: Store) -> Iterator[list[Cell]]:
    """Include the expired cells, since one may be a timer that has yet to fire."""
    after, size = "", _FIRST_SIZE
    while cells := store.scan_cells("", after=after, limit=size):
        yield cells
        after, size = cells[-1].key, _next_size(size, sum(len(c.value or "") for c in cells))


def _with_booleans(row: JobRow) -> JobRow:
    """A database without booleans gives 0 and 1, which one that has them would refuse."""
    flags: dict[str, Any] = {name: bool(getattr(row, name)) for name in _FLAGS}
    return row._replace(**flags)


def _next_size(size: int, characters: int) -> int:
    """A row's size is known only once it is read, so go by the page before."""
    return max(1, min(2 * size, _MOST_ROWS, size * _PAGE_BYTES // (characters + 1)))

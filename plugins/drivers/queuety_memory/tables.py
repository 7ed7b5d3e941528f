"""The tables, with indexes that follow every write, so that no step reads all that is stored."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

from queuety_core import Cell, JobRow, Query
from queuety_memory.turns import Place, place_of

K = TypeVar("K")
V = TypeVar("V")

_INDEXED = ("status", "unique_key", "wait_key")


class Table(Generic[K, V]):
    """Values by key. Only `put` may change `rows`."""

    def __init__(self) -> None:
        self.rows: dict[K, V] = {}

    def put(self, key: K, value: V | None) -> None:
        """Store a value, or with None remove it."""
        if (old := self.rows.pop(key, None)) is not None:
            self._unindex(old)
        if value is not None:
            self.rows[key] = value
            self._index(value)

    def _index(self, value: V) -> None:
        """A plain table has no index."""

    def _unindex(self, value: V) -> None:
        """Undo `_index`."""


class Jobs(Table[int, JobRow]):
    def __init__(self) -> None:
        super().__init__()
        self.ready: dict[str, list[Place]] = defaultdict(list)
        """Each queue's ready jobs, sorted."""
        self._by_value: dict[tuple[str, Any], dict[int, JobRow]] = defaultdict(dict)

    def having(self, column: str, *values: Any) -> list[JobRow]:
        found = [self._by_value.get((column, value), {}) for value in set(values)]
        return [row for rows in found for row in rows.values()]

    def candidates(self, query: Query) -> Iterable[JobRow]:
        """Return at least the rows that match, and only such as have one of its `ids`."""
        if query.ids is not None:
            return [self.rows[job] for job in set(query.ids) if job in self.rows]
        if query.unique_key is not None:
            return self.having("unique_key", query.unique_key)
        if query.wait_keys is not None:
            return self.having("wait_key", *query.wait_keys)
        if query.statuses is not None:
            return self.having("status", *query.statuses)
        return self.rows.values()

    def _index(self, value: JobRow) -> None:
        for column in _INDEXED:
            self._by_value[column, getattr(value, column)][value.id] = value
        if value.status == "ready":
            bisect.insort(self.ready[value.queue], place_of(value))

    def _unindex(self, value: JobRow) -> None:
        for column in _INDEXED:
            del self._by_value[key := (column, getattr(value, column))][value.id]
            if not self._by_value[key]:
                del self._by_value[key]
        if value.status == "ready":
            _remove(self.ready[value.queue], place_of(value))


class Cells(Table[str, Cell]):
    def __init__(self) -> None:
        super().__init__()
        self.expiries: list[tuple[float, str]] = []
        """The moment and the key of each cell that expires, sorted."""
        self._keys: list[str] = []

    def starting_with(self, prefix: str, after: str) -> Iterator[Cell]:
        first = max(bisect.bisect_left(self._keys, prefix), bisect.bisect_right(self._keys, after))
        cells = (self.rows[self._keys[at]] for at in range(first, len(self._keys)))
        return itertools.takewhile(lambda cell: cell.key.startswith(prefix), cells)

    def expired_by(self, moment: float) -> Iterator[Cell]:
        expired = itertools.takewhile(lambda expiry: expiry[0] <= moment, self.expiries)
        return (self.rows[key] for _, key in expired)

    def _index(self, value: Cell) -> None:
        bisect.insort(self._keys, value.key)
        if value.expires_at is not None:
            bisect.insort(self.expiries, (value.expires_at, value.key))

    def _unindex(self, value: Cell) -> None:
        _remove(self._keys, value.key)
        if value.expires_at is not None:
            _remove(self.expiries, (value.expires_at, value.key))


def _remove(ordered: list[Any], item: Any) -> None:
    del ordered[bisect.bisect_left(ordered, item)]

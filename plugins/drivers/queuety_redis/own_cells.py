"""The cells that a transaction has written and not yet sent."""

import bisect
from collections.abc import Iterator, Sequence

from queuety_core import Cell

_MOST_INSERTIONS = 100


class OwnCells:
    """Finds them by key or by prefix, at a cost that does not grow with those that do not match."""

    def __init__(self) -> None:
        self.by_key: dict[str, Cell] = {}
        self._sorted: list[str] = []
        self._unsorted: list[str] = []

    def add(self, cells: Sequence[Cell]) -> None:
        for cell in cells:
            if cell.key not in self.by_key:
                self._unsorted.append(cell.key)
            self.by_key[cell.key] = cell

    def scan(self, prefix: str, after: str) -> Iterator[Cell]:
        """Yield the cells in the order of their keys, except for those that are removed."""
        if len(self._unsorted) > _MOST_INSERTIONS:
            self._sorted = sorted(self._sorted + self._unsorted)
        else:
            for key in self._unsorted:
                bisect.insort(self._sorted, key)
        self._unsorted = []
        first = bisect.bisect_left(self._sorted, max(prefix, after + "\0"))
        for position in range(first, len(self._sorted)):
            if not (key := self._sorted[position]).startswith(prefix):
                return
            if (cell := self.by_key[key]).value is not None:
                yield cell

"""One transaction's view of the cells: each is locked when first read, and written at the end."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from queuety_core.model.rows import Cell
from queuety_core.protocols import Store

_MOST_UNWRITTEN = 5000


class Cells:
    """Caches the cells that a transaction has read, and keeps its writes until `flush`."""

    def __init__(self, store: Store, *, locking: bool = True) -> None:
        self._store = store
        self._locking = locking
        self._seen: dict[str, Cell] = {}
        self._changed: set[str] = set()

    def lock(self, keys: Iterable[str]) -> None:
        """Lock several cells at once, in sorted order so that transactions do not deadlock."""
        if new := self.unlocked(keys):
            self.note_locked(new, self._store.read_cells(new, lock=self._locking))

    def unlocked(self, keys: Iterable[str]) -> list[str]:
        return sorted(set(keys).difference(self._seen))

    def note_locked(self, keys: Sequence[str], cells: Iterable[Cell]) -> None:
        found = {cell.key: cell for cell in cells}
        self._seen |= {key: found.get(key) or Cell(key, None) for key in keys}
        # A driver may hold an absent key with a placeholder, which writing removes.
        self._changed.update(key for key in keys if key not in found)

    def cell(self, key: str) -> Cell:
        """Return the cell even if it has expired."""
        if key not in self._seen:
            self.lock([key])
        return self._seen[key]

    def write(self, key: str, value: str | None, expires_at: float | None = None) -> None:
        cell = Cell(key, value, expires_at)
        if self._seen.get(key) != cell:
            self._seen[key] = cell
            self._changed.add(key)
            # A server may end a transaction that stays idle, so a huge one writes as it goes.
            if len(self._changed) >= _MOST_UNWRITTEN:
                self.flush()

    def flush(self) -> None:
        if self._changed:
            self._store.write_cells([self._seen[key] for key in sorted(self._changed)])
            self._changed.clear()


def is_live(cell: Cell, now: float) -> bool:
    return cell.value is not None and (cell.expires_at is None or cell.expires_at > now)


def live_values(cells: Iterable[Cell], now: float) -> dict[str, Any]:
    return {cell.key: json.loads(cell.value or "") for cell in cells if is_live(cell, now)}


def read_live(store: Store, key: str) -> str | None:
    """Return a cell's JSON unless it has expired, without locking it."""
    for cell in store.read_cells([key]):
        if cell.expires_at is None or is_live(cell, store.now()):
            return cell.value
    return None


def scan(store: Store, prefix: str, after: str = "", limit: int | None = None) -> list[Cell]:
    """Return the unexpired cells whose keys start with `prefix`, in order, without locking."""
    found: list[Cell] = []
    while limit is None or len(found) < limit:
        size = 1000 if limit is None else limit - len(found)
        page = store.scan_cells(prefix, after=after, limit=size)
        now = store.now() if any(cell.expires_at is not None for cell in page) else 0
        found += [cell for cell in page if is_live(cell, now)]
        if len(page) < size:
            break
        after = page[-1].key
    return found

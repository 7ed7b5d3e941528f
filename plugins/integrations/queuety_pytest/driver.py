"""The in-memory driver, made to follow the caller's transaction as a SQL driver would."""

import contextlib
import operator
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from queuety_core import MUTABLE, Cell, JobRow, Query, Store
from queuety_dbapi import DbapiConnection, unknown_connection
from queuety_memory import MemoryDriver

_AS_UPDATE = operator.attrgetter("id", *MUTABLE)


class TransactionalMemoryDriver(MemoryDriver):
    """Writes given a `connection` show at once, and are undone if that connection rolls back."""

    @contextlib.contextmanager
    def transaction(self, *, connection: Any = None, exclusive: bool = False) -> Iterator[Store]:
        if connection is None:
            with super().transaction(exclusive=exclusive) as store:
                yield store
            return
        # Take only what a SQL driver takes, so that a test fails where production would.
        if not isinstance(connection, DbapiConnection):
            raise unknown_connection(connection)
        connection.prepare()
        with super().transaction(exclusive=exclusive) as store:
            before = _contents(store)
            yield store
            changes = _changes(before, _contents(store))
        # Django's and SQLAlchemy's connections hear of rollbacks, but bare ones do not.
        connection.on_rollback(lambda: self._revert(changes))

    def _revert(self, changes: "_Changes") -> None:
        with self.transaction() as store:
            store.delete(changes.new_jobs)
            kept = {row.id for row in store.select(Query(ids=[r.id for r in changes.old_rows]))}
            store.update(MUTABLE, [_AS_UPDATE(row) for row in changes.old_rows if row.id in kept])
            store.write_cells(changes.old_cells)


class _Contents(NamedTuple):
    """Everything in the store at one moment."""

    rows: dict[int, JobRow]
    cells: dict[str, Cell]


class _Changes(NamedTuple):
    """What it takes to revert a transaction."""

    new_jobs: list[int]
    old_rows: list[JobRow]
    old_cells: list[Cell]


def _contents(store: Store) -> _Contents:
    return _Contents(
        {row.id: row for row in store.select(Query())},
        {cell.key: cell for cell in store.scan_cells("", limit=sys.maxsize)},
    )


def _changes(before: _Contents, after: _Contents) -> _Changes:
    return _Changes(
        [job for job in after.rows if job not in before.rows],
        [row for row in before.rows.values() if after.rows.get(row.id, row) != row],
        [
            before.cells.get(key, Cell(key, None))
            for key in before.cells | after.cells
            if before.cells.get(key) != after.cells.get(key)
        ],
    )

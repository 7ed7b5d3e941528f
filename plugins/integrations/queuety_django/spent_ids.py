"""Keeps SQLite from giving the id of a rolled-back job to the next, which may be another user's.

Its counter is a row, which rolls back too. To set it again after the rollback would be too late,
since whoever waits for the write lock gets it first. So a transaction that has pushed goes back to
a savepoint at its start, and commits nothing but the counter.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from typing import Any

_START = "queuety_start"
_COUNTER = "SELECT seq FROM sqlite_sequence WHERE name = 'queuety_jobs'"
_RAISE_COUNTER = "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = 'queuety_jobs'"
_ADD_COUNTER = "INSERT INTO sqlite_sequence VALUES ('queuety_jobs', ?)"


class SpentIds:
    """Wraps the methods of one of Django's connections."""

    def __init__(self, connection: Any) -> None:
        self.has_pushed = False
        self._django = connection
        self._begin = connection._start_transaction_under_autocommit
        self._roll_back = connection._rollback
        self._roll_back_to = connection._savepoint_rollback
        connection._start_transaction_under_autocommit = self.begin
        connection._rollback = self.roll_back
        connection._savepoint_rollback = self.roll_back_to

    def begin(self) -> None:
        self._begin()
        self.has_pushed = False
        self._django.connection.execute(f"SAVEPOINT {_START}")

    def roll_back(self) -> None:
        native = self._django.connection
        if self.has_pushed and native is not None:
            with contextlib.suppress(sqlite3.Error):  # The plain rollback follows in any case.
                with self._keeping_counter():
                    try:
                        native.execute(f"ROLLBACK TO {_START}")
                    except sqlite3.OperationalError:  # The transaction was not begun by atomic().
                        native.rollback()
                native.commit()
        self.has_pushed = False
        self._roll_back()

    def roll_back_to(self, savepoint: str) -> None:
        with self._keeping_counter() if self.has_pushed else contextlib.nullcontext():
            self._roll_back_to(savepoint)

    @contextlib.contextmanager
    def _keeping_counter(self) -> Iterator[None]:
        spent = self._counter()
        yield
        if spent > self._counter():
            native = self._django.connection
            with contextlib.suppress(sqlite3.OperationalError):  # The tables were rolled back too.
                if not native.execute(_RAISE_COUNTER, (spent,)).rowcount:
                    native.execute(_ADD_COUNTER, (spent,))

    def _counter(self) -> int:
        try:
            rows = self._django.connection.execute(_COUNTER).fetchall()
        except sqlite3.OperationalError:
            return 0  # No table has a counter yet.
        return int(rows[0][0]) if rows else 0


def keep_ids(connection: Any) -> None:
    if not hasattr(connection, "queuety_ids"):
        connection.queuety_ids = SpentIds(connection)

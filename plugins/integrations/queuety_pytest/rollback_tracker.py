"""Follows a SQLAlchemy transaction and its savepoints, to undo what was done beside them."""

import weakref
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from queuety_core import InvalidArgument
from queuety_dbapi import DbapiConnection


class RollbackTracker:
    """Calls undo functions when a connection's transaction or savepoint rolls back."""

    def __init__(self, connection: sa.Connection) -> None:
        # A list per savepoint. The first is for whatever was open when we began to listen.
        self._levels: list[list[Callable[[], None]]] = [[]]
        sa.event.listen(connection, "savepoint", lambda *_: self._levels.append([]))
        sa.event.listen(connection, "release_savepoint", lambda *_: self._release())
        sa.event.listen(connection, "rollback_savepoint", lambda *_: _undo(self._leave(1)))
        sa.event.listen(connection, "commit", lambda *_: self._leave(len(self._levels)))
        sa.event.listen(connection, "rollback", lambda *_: _undo(self._leave(len(self._levels))))

    def on_rollback(self, undo: Callable[[], None]) -> None:
        self._levels[-1].append(undo)

    def _release(self) -> None:
        for undo in self._leave(1):
            self.on_rollback(undo)

    def _leave(self, count: int) -> list[Callable[[], None]]:
        left, self._levels = self._levels[-count:], self._levels[:-count] or [[]]
        return [undo for level in left for undo in level]


_trackers: weakref.WeakKeyDictionary[sa.Connection, RollbackTracker] = weakref.WeakKeyDictionary()


def tracker_of(given: Any) -> RollbackTracker | DbapiConnection:
    """Take only what a SQL driver takes, so that a test fails where production would."""
    if bare := DbapiConnection.of(given):
        return bare  # Django's connection hears of rollbacks, but psycopg's and sqlite3's do not.
    if hasattr(given, "run_sync"):
        raise InvalidArgument("An async connection or session goes to app.aio, not to app.")
    connect = None if isinstance(given, sa.Connection) else getattr(given, "connection", None)
    connection = connect() if callable(connect) else given
    if not isinstance(connection, sa.Connection):
        raise InvalidArgument(
            "connection must be one of Django, psycopg, PyMySQL or sqlite3, or a SQLAlchemy "
            f"Session or Connection, not {type(given).__name__}."
        )
    if not connection.in_transaction():
        connection.exec_driver_sql("SELECT 1")  # Begins one, as a real push's statement would.
    # The connection as its transaction knows it: `app.aio` lends only a proxy.
    connection = connection.get_transaction().connection  # type: ignore[union-attr]
    if connection not in _trackers:
        _trackers[connection] = RollbackTracker(connection)
    return _trackers[connection]


def _undo(steps: list[Callable[[], None]]) -> None:
    for undo in reversed(steps):
        undo()

"""Tells the queue of a test when Django rolls back. Django has no signal for that."""

from collections.abc import Callable
from typing import Any, NamedTuple


class _Entry(NamedTuple):
    savepoints: frozenset[str]
    """Those that were open when it was added. A rollback to any of them undoes it."""
    undo: Callable[[], object]


class Rollbacks:
    """Wraps one connection's methods, and calls functions when their work is rolled back."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._entries: list[_Entry] = []
        self._follow("_commit", self._entries.clear)
        self._follow("_rollback", self._undo)
        self._follow("_savepoint_rollback", self._undo)

    def add(self, undo: Callable[[], object]) -> None:
        self._entries.append(_Entry(frozenset(self._connection.savepoint_ids), undo))

    def _follow(self, name: str, listener: Callable[..., None]) -> None:
        method = getattr(self._connection, name)

        def followed(*arguments: Any) -> None:
            method(*arguments)
            listener(*arguments)

        setattr(self._connection, name, followed)

    def _undo(self, savepoint: str | None = None) -> None:
        while self._entries and (savepoint is None or savepoint in self._entries[-1].savepoints):
            self._entries.pop().undo()


def rollbacks_of(connection: Any) -> Rollbacks:
    if not hasattr(connection, "queuety_rollbacks"):
        connection.queuety_rollbacks = Rollbacks(connection)
    return connection.queuety_rollbacks  # type: ignore[no-any-return]

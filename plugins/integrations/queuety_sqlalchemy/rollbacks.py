"""Follows a SQLAlchemy transaction and its savepoints, to undo what was done beside them."""

import weakref
from collections.abc import Callable

import sqlalchemy as sa


class Rollbacks:
    """Calls undo functions when a connection's transaction or savepoint rolls back."""

    def __init__(self, connection: sa.Connection) -> None:
        # A list per savepoint. The first is for whatever was open when we began to listen.
        self._levels: list[list[Callable[[], object]]] = [[]]
        sa.event.listen(connection, "savepoint", lambda *_: self._levels.append([]))
        sa.event.listen(connection, "release_savepoint", lambda *_: self._release())
        sa.event.listen(connection, "rollback_savepoint", lambda *_: _undo(self._leave(1)))
        sa.event.listen(connection, "commit", lambda *_: self._leave(len(self._levels)))
        sa.event.listen(connection, "rollback", lambda *_: _undo(self._leave(len(self._levels))))

    def add(self, undo: Callable[[], object]) -> None:
        self._levels[-1].append(undo)

    def _release(self) -> None:
        for undo in self._leave(1):
            self.add(undo)

    def _leave(self, count: int) -> list[Callable[[], object]]:
        left, self._levels = self._levels[-count:], self._levels[:-count] or [[]]
        return [undo for level in left for undo in level]


_trackers: weakref.WeakKeyDictionary[sa.Connection, Rollbacks] = weakref.WeakKeyDictionary()


def rollbacks_of(connection: sa.Connection) -> Rollbacks:
    if connection not in _trackers:
        _trackers[connection] = Rollbacks(connection)
    return _trackers[connection]


def _undo(steps: list[Callable[[], object]]) -> None:
    for undo in reversed(steps):
        undo()

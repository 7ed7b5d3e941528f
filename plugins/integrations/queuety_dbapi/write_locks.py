"""Where a framework tells of the SQLite write locks that the calling thread holds.

SQLite says only that a file is busy. This belongs to the process and not to an app, since a thread
would wait for its own lock whichever app it called.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class WriteLock(NamedTuple):
    """A `sqlite3` connection that holds its file's write lock, and the names for an error."""

    native: Any
    block: str
    """What began the transaction, such as `atomic()`."""
    on_commit: str
    """What runs a function after the commit."""


_finders: list[Callable[[], Iterable[WriteLock]]] = []


def report_write_locks(find: Callable[[], Iterable[WriteLock]]) -> None:
    """Have `find` asked before each write of the SQLite driver's own, on the writing thread."""
    _finders.append(find)


def held_write_locks() -> list[WriteLock]:
    return [lock for find in _finders for lock in find()]

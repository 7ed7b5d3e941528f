"""Checks a caller's connection, and keeps our writes in its transaction all-or-nothing."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from queuety_core import DatabaseError, InvalidArgument
from queuety_mysql.sql import NOW, Execute

_IDENTITY = "CONCAT_WS(' ', DATABASE(), @@server_id, @@hostname, @@port, @@datadir)"
_SESSION = (
    f"SELECT {_IDENTITY}, {NOW}, /*!80000 @@transaction_isolation */ /*M! @@tx_isolation */, "
    "@@character_set_client, @@character_set_connection, @@character_set_results"
)


class Sessions:
    """Asks about a caller's session each time, since `USE` or `SET` may have changed it."""

    def __init__(self, execute_ours: Execute, location: str) -> None:
        self._execute_ours = execute_ours
        self._location = location
        self._ours: Any = None

    def check(self, execute: Execute) -> tuple[float, bool]:
        """Return the server's time, and whether plain reads see all that has been committed."""
        ((identity, now, isolation, *charsets),) = execute(_SESSION, ())
        if identity != self._ours:  # Not asked yet, or another server may have taken over.
            ((self._ours,),) = self._execute_ours(f"SELECT {_IDENTITY}", ())
        if identity != self._ours:
            raise InvalidArgument(
                f"connection is to another database than the queue's, {self._location}. "
                "Jobs can only commit with data in the same one."
            )
        for charset in set(charsets) - {"utf8mb4", None}:
            raise InvalidArgument(
                f"connection uses the character set {charset}, which would change a job's text. "
                'Connect with charset="utf8mb4".'
            )
        return now, isolation == "READ-COMMITTED"


@contextlib.contextmanager
def all_or_nothing(execute: Callable[[str, tuple[()]], object]) -> Iterator[None]:
    """After most errors MySQL undoes one statement, and the caller could commit half of a flow."""
    execute("SAVEPOINT queuety", ())
    try:
        yield
    except DatabaseError:
        # A deadlock or a lost connection has undone the savepoint too. What the caller's library
        # then raises must not hide the cause.
        with contextlib.suppress(Exception):
            execute("ROLLBACK TO SAVEPOINT queuety", ())
        raise

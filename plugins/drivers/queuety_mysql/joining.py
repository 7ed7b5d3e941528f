"""Checks a caller's connection, and keeps our writes in its transaction all-or-nothing."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from queuety_core import InvalidArgument
from queuety_mysql.sql import NOW, Execute

_IDENTITY = (
    "CONCAT_WS(' ', DATABASE(), @@server_id, @@hostname, @@port, @@datadir "
    "/*!80000 , @@server_uuid */)"
)
_SESSION = (
    f"SELECT {_IDENTITY}, {NOW}, /*!80000 @@transaction_isolation */ /*M! @@tx_isolation */, "
    "@@collation_connection, "
    "@@character_set_client, @@character_set_connection, @@character_set_results"
)
_UTF8 = {"utf8mb4", "utf8mb3", "utf8", None}
_SET_CHARSETS = (
    "SET character_set_client = %s, collation_connection = %s, character_set_results = %s"
)
_HAS_SNAPSHOT_CHECK = "SHOW VARIABLES LIKE 'innodb_snapshot_isolation'"
# With that check, MariaDB rolls a transaction back if it locks a row that is newer than its
# snapshot, as a job's is after each renewal of its lease. Our statements want the newest row.
_WITHOUT_SNAPSHOT_CHECK = "SET STATEMENT innodb_snapshot_isolation = OFF FOR "


class Session(NamedTuple):
    """A caller's session, ready for our statements."""

    execute: Execute
    now: float
    reads_are_current: bool
    """Whether plain reads see all that has been committed."""


class Sessions:
    """Asks about a caller's session each time, since `USE` or `SET` may have changed it."""

    def __init__(self, execute_ours: Execute, location: str) -> None:
        self._execute_ours = execute_ours
        self._location = location
        self._ours: Any = None
        self._prefix = ""

    @contextlib.contextmanager
    def borrow(self, execute: Execute) -> Iterator[Session]:
        ((identity, now, isolation, collation, *charsets),) = execute(_SESSION, ())
        self._check_identity(identity)
        for charset in set(charsets) - _UTF8:
            raise InvalidArgument(
                f"connection uses the character set {charset}, which would change a job's text. "
                'Connect with charset="utf8mb4".'
            )
        prefix, is_current = self._prefix, isolation == "READ-COMMITTED"
        session = Session(lambda text, params: execute(prefix + text, params), now, is_current)
        if set(charsets) <= {"utf8mb4", None}:
            yield session
            return
        # The client writes all of UTF-8 either way. Only the server stops at three bytes.
        execute("SET NAMES utf8mb4", ())
        try:
            yield session
        finally:
            with contextlib.suppress(Exception):  # As in `all_or_nothing`.
                execute(_SET_CHARSETS, (charsets[0], collation, charsets[2]))

    def _check_identity(self, identity: str) -> None:
        if identity != self._ours:  # Not asked yet, or another server may have taken over.
            has_check = self._execute_ours(_HAS_SNAPSHOT_CHECK, ())
            self._prefix = _WITHOUT_SNAPSHOT_CHECK if has_check else ""
            ((self._ours,),) = self._execute_ours(f"SELECT {_IDENTITY}", ())
        if identity != self._ours:
            raise InvalidArgument(
                f"connection is to another database than the queue's, {self._location}. "
                "Jobs can only commit with data in the same one."
            )


@contextlib.contextmanager
def all_or_nothing(execute: Callable[[str, tuple[()]], object]) -> Iterator[None]:
    """Most errors undo one statement at most, and the caller could commit half of a flow."""
    execute("SAVEPOINT queuety", ())
    try:
        yield
    except Exception:
        # A deadlock or a lost connection has undone the savepoint too. What the caller's library
        # then raises must not hide the cause.
        with contextlib.suppress(Exception):
            execute("ROLLBACK TO SAVEPOINT queuety", ())
        raise

"""One front to the connections of several database libraries. None of them is imported here."""

import contextlib
import inspect
import os
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from queuety_core import CallerConnection, InvalidArgument, OpenTransaction
from queuety_dbapi.lending import Ask, lend_connection

if TYPE_CHECKING:
    from concurrent.futures import Future

_VENDORS = {
    ("psycopg", "BaseConnection"): "postgresql",
    ("psycopg2.extensions", "connection"): "postgresql",
    ("pymysql.connections", "Connection"): "mysql",
    ("MySQLdb.connections", "Connection"): "mysql",
    ("sqlite3", "Connection"): "sqlite",
}
# libpq's states of a connection.
_IDLE, _IN_TRANSACTION = 0, 2


def vendor_of(given: object) -> str | None:
    for (module, name), vendor in _VENDORS.items():
        if (kind := getattr(sys.modules.get(module), name, None)) and isinstance(given, kind):
            return vendor
    return None


class Address(NamedTuple):
    """Where a client connects to. That may be a pooler, which may route by any of these."""

    host: str
    port: str
    database: str
    user: str = ""
    options: str = ""


class DbapiConnection(CallerConnection):
    """A caller's connection, as the SQL drivers use it. A framework's plugin subclasses it."""

    def __init__(self, native: Any, vendor: str) -> None:
        self.native = native
        self.vendor = vendor

    @staticmethod
    def is_async(given: object) -> bool:
        return bool(vendor_of(given)) and inspect.iscoroutinefunction(given.commit)  # type: ignore[attr-defined]

    @classmethod
    def of(cls, given: object) -> "DbapiConnection | None":
        """Wrap a bare connection. Return None for anything else."""
        if isinstance(given, DbapiConnection):
            return given
        return DbapiConnection(given, vendor) if (vendor := vendor_of(given)) else None

    def prepare(self) -> None:
        """Get ready for statements, or raise `InvalidArgument`. A driver calls this first."""
        if self.is_async(self.native):
            raise InvalidArgument("An async connection goes to app.aio, not to app.")
        if _is_closed(self.native):
            raise InvalidArgument("connection is closed.")

    def errors(self) -> tuple[type[Exception], ...]:
        """What its library raises. That need not be the driver's library."""
        return (self.native.Error,)

    def execute(self, text: str, params: Any = None) -> list[Any]:
        """Run a statement, and return its rows as tuples."""
        with contextlib.closing(self._cursor()) as cursor:
            cursor.execute(*(text, params) if params else (text,))
            return list(cursor.fetchall()) if self._has_rows(cursor) else []

    def execute_compiled(
        self, statement: Any, params: Mapping[str, Any], text: str, defaults: dict[str, Any]
    ) -> list[Any]:
        """Run a SQLAlchemy statement, which the driver has compiled to `text` and `defaults`."""
        return self.execute(text, {**defaults, **params})

    def address(self) -> Address:
        """Only PostgreSQL's driver asks."""
        info = self.native.info
        return Address(info.host or "", str(info.port), info.dbname, info.user, info.options or "")

    def is_pipelined(self) -> bool:
        return bool(getattr(getattr(self.native, "pgconn", None), "pipeline_status", 0))

    def is_two_phase(self) -> bool:
        return bool(getattr(self.native, "_tpc", None))

    def in_transaction(self) -> bool:
        """Whether a write that was made just now can still be rolled back."""
        if self.vendor == "sqlite":
            return bool(self.native.in_transaction)
        if self.vendor == "mysql":
            return not self.native.get_autocommit() or _MysqlMark(self.native).is_there()
        return not self.native.autocommit or self.native.info.transaction_status != _IDLE

    def on_commit(self, callback: Callable[[], object]) -> bool:
        """Have a function called after the commit. Return False if that cannot be done."""
        return False

    def on_rollback(self, callback: Callable[[], object]) -> bool:
        """Likewise for a rollback of what was written just now. Only tests ask for this."""
        return False

    def open_transaction(self) -> OpenTransaction | None:
        """Give the present transaction, unless a later one could not be told from it."""
        native = self.native
        if self.vendor == "sqlite":
            if getattr(native, "autocommit", None) is False:  # It is never outside a transaction.
                return None
            return OpenTransaction(
                lambda: not _is_closed(native) and native.in_transaction, native.rollback
            )
        if self.vendor == "mysql":
            return OpenTransaction(_MysqlMark(native).is_there, native.rollback)
        if not hasattr(native, "pgconn"):
            return None
        # Any query begins a transaction, so an open one need not be ours. libpq is asked directly
        # because that works for an async connection too, from whichever thread ends the job.
        ours = self.execute("SELECT txid_current()::text")[0][0].encode()

        def is_open() -> bool:
            if native.closed or native.pgconn.transaction_status != _IN_TRANSACTION:
                return False  # After an error, too, nothing stays locked.
            return bool(native.pgconn.exec_(b"SELECT txid_current()").get_value(0, 0) == ours)

        return OpenTransaction(is_open, lambda: native.pgconn.exec_(b"ROLLBACK"))

    def lend(self, start: Callable[[Any], "Future[Any]"]) -> Awaitable[Any] | None:
        # A sqlite3 connection is lent too, since it refuses to be used by another thread.
        if not (self.is_async(self.native) or self.vendor == "sqlite"):
            return None
        return lend_connection(start, lambda ask: _LentConnection(self, ask))

    def _cursor(self) -> Any:
        """Make a plain cursor, whatever rows and placeholders the caller has chosen for its own."""
        if self.vendor == "sqlite":
            cursor = self.native.cursor()
            cursor.row_factory = None
            return cursor
        if self.vendor == "mysql":
            library = "pymysql" if hasattr(self.native, "server_status") else "MySQLdb"
            return self.native.cursor(sys.modules[f"{library}.cursors"].Cursor)
        if not hasattr(self.native, "pgconn"):
            return sys.modules["psycopg2.extensions"].cursor(self.native)
        psycopg = sys.modules["psycopg"]
        kind = psycopg.AsyncCursor if self.is_async(self.native) else psycopg.Cursor
        return kind(self.native, row_factory=psycopg.rows.tuple_row)

    @staticmethod
    def _has_rows(cursor: Any) -> bool:
        # psycopg builds `description` anew at each use, which is slow.
        result = getattr(cursor, "pgresult", None)
        return bool(cursor.description if result is None else result.nfields)


class _LentConnection(DbapiConnection):
    """Sends each statement back to the task that lent the connection."""

    def __init__(self, lender: DbapiConnection, ask: Ask) -> None:
        super().__init__(lender.native, lender.vendor)
        self._ask = ask

    def prepare(self) -> None:
        if _is_closed(self.native):
            raise InvalidArgument("connection is closed.")

    def execute(self, text: str, params: Any = None) -> list[Any]:
        rows: list[Any] = self._ask(lambda: self._execute_on_loop(text, params))
        return rows

    async def _execute_on_loop(self, text: str, params: Any) -> list[Any]:
        if not self.is_async(self.native):
            return super().execute(text, params)
        async with self._cursor() as cursor:
            await cursor.execute(text, params or None)
            return list(await cursor.fetchall()) if self._has_rows(cursor) else []


def unknown_connection(given: object) -> InvalidArgument:
    """The error of a driver that is given something else than a `DbapiConnection`."""
    return InvalidArgument(
        "connection must be one of Django, psycopg, PyMySQL or sqlite3, or a SQLAlchemy "
        f"Session or Connection, not {type(given).__module__}.{type(given).__name__}."
    )


class _MysqlMark:
    """A savepoint, which lasts as long as its transaction. MySQL has no other name for one."""

    def __init__(self, native: Any) -> None:
        self._native = native
        self._name = f"queuety_{os.urandom(8).hex()}"
        self._send("SAVEPOINT")

    def is_there(self) -> bool:
        return self._send("RELEASE SAVEPOINT") and self._send("SAVEPOINT")

    def _send(self, command: str) -> bool:
        try:
            with contextlib.closing(self._native.cursor()) as cursor:
                cursor.execute(f"{command} {self._name}")
        except self._native.Error:
            return False
        return True


def _is_closed(native: Any) -> bool:
    if vendor_of(native) == "mysql":
        return not native.open
    try:
        return bool(native.closed) if hasattr(native, "closed") else native.in_transaction is None
    except native.ProgrammingError:  # sqlite3 has no other way to tell.
        return True

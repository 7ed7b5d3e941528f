"""A session or connection of SQLAlchemy's, as the SQL drivers use it."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from typing import Any

import sqlalchemy as sa

from queuety_core import InvalidArgument, OpenTransaction
from queuety_dbapi import Address, Ask, DbapiConnection, lend_connection, unknown_connection
from queuety_sqlalchemy.rollbacks import rollbacks_of

_OUR_TABLES = {"schema_translate_map": None}
"""Keeps a map that the caller set for its own tables from redirecting ours."""


class SqlAlchemyConnection(DbapiConnection):
    """Statements go through SQLAlchemy, which knows each library's style of parameters."""

    _connection: sa.Connection

    def __init__(self, given: Any) -> None:
        super().__init__(None, "")  # A session may have to connect first, which `prepare` does.
        self._given = self._owner = given

    def prepare(self) -> None:
        self._connection = connection = self._find_connection()
        if connection.closed:
            raise InvalidArgument("connection is closed.")
        self.native = connection.connection.driver_connection
        self.vendor = "mysql" if connection.dialect.name == "mariadb" else connection.dialect.name

    def errors(self) -> tuple[type[Exception], ...]:
        return (sa.exc.DBAPIError,)

    def execute(self, text: str, params: Any = None) -> list[Any]:
        return _rows(self._call("exec_driver_sql", text, params))

    def execute_compiled(
        self, statement: Any, params: Mapping[str, Any], text: str, defaults: dict[str, Any]
    ) -> list[Any]:
        wanted = {name: params[name] for name in defaults if name in params}
        return _rows(self._call("execute", statement, wanted, execution_options=_OUR_TABLES))

    def address(self) -> Address:
        if hasattr(self.native, "info"):  # psycopg and psycopg2 know where they connected.
            return super().address()
        url = self._connection.engine.url
        options = " ".join(url.normalized_query.get("options", ()))
        place = url.host or "", str(url.port or 5432), url.database or ""
        return Address(*place, url.username or "", options)

    def is_two_phase(self) -> bool:
        return isinstance(self._connection.get_transaction(), sa.TwoPhaseTransaction)

    def in_transaction(self) -> bool:
        if self.vendor == "sqlite":
            return super().in_transaction()
        if self.vendor == "mysql":
            return not self.execute("SELECT @@autocommit")[0][0]
        adapted: Any = self._connection.connection.dbapi_connection
        return not self._connection.dialect.detect_autocommit_setting(adapted)

    def on_rollback(self, callback: Callable[[], object]) -> bool:
        if not self._connection.in_transaction():
            self.execute("SELECT 1")  # Begins one, as a real push's statement would.
        rollbacks_of(self._connection).add(callback)
        return True

    def open_transaction(self) -> OpenTransaction | None:
        owner = self._owner() if callable(self._owner) else self._owner  # A scoped session is.
        if not hasattr(owner, "get_transaction") or not (transaction := owner.get_transaction()):
            return None
        return OpenTransaction(lambda: transaction.is_active, owner.rollback)

    def lend(self, start: Callable[[Any], Future[Any]]) -> Awaitable[Any] | None:
        return _lend(self._given, start) if _is_async(self._given) else None

    def _find_connection(self) -> sa.Connection:
        if isinstance(self._given, sa.Connection):
            return self._given
        if _is_async(self._given):
            raise InvalidArgument("An async connection or session goes to app.aio, not to app.")
        try:
            found = self._given.connection()
        except sa.exc.UnboundExecutionError:
            raise InvalidArgument(
                "connection is a Session without one bind. "
                "Give session.connection(bind_arguments=...)."
            ) from None
        if not isinstance(found, sa.Connection):
            raise unknown_connection(self._given)
        return found

    def _call(self, method: str, *args: Any, **options: Any) -> Any:
        return getattr(self._connection, method)(*args, **options)


class _LentConnection(SqlAlchemyConnection):
    """An `AsyncConnection`, for synchronous code on another thread.

    SQLAlchemy's `run_sync` would run that code on the loop, where encoding a large push, or a first
    look at the schema, stalls every other task. Here only the statements come back to the loop.
    """

    def __init__(self, lender: Any, session: Any, ask: Ask) -> None:
        super().__init__(lender.sync_connection)
        self._owner = session or self._given
        self._lender = lender
        self._ask = ask

    def open_transaction(self) -> OpenTransaction | None:
        found = super().open_transaction()
        return found and OpenTransaction(found.is_open, lambda: self._call("rollback"))

    def _call(self, method: str, *args: Any, **options: Any) -> Any:
        return self._ask(functools.partial(getattr(self._lender, method), *args, **options))


async def _lend(given: Any, start: Callable[[Any], Future[Any]]) -> Any:
    session = None
    if not hasattr(given, "sync_connection"):
        # It is a session, whose transaction may end before its connection's does, as in a test.
        session = (given() if callable(given) else given).sync_session
        given = await given.connection()
    if given.sync_connection is None:
        raise InvalidArgument('connection is not open yet. Use it in "async with", or await it.')
    return await lend_connection(start, lambda ask: _LentConnection(given, session, ask))


def _is_async(given: Any) -> bool:
    return inspect.iscoroutinefunction(getattr(type(given), "commit", None))


def _rows(result: Any) -> list[Any]:
    return [tuple(row) for row in result] if result.returns_rows else []

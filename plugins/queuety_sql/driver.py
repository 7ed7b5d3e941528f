"""The `Driver` protocol for SQL databases: connections, transactions and the schema's version."""

import abc
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

from queuety_core import (
    AttemptRow,
    Cell,
    ConfigError,
    DatabaseError,
    DatabaseUnavailable,
    InvalidArgument,
    JobRow,
    Listener,
    NewJob,
    SchemaError,
    Settings,
    Store,
)
from queuety_sql.caller_connection import connection_of
from queuety_sql.migrations import SCHEMA_VERSION, steps_since, version_table
from queuety_sql.statements import Statements
from queuety_sql.store import Execute, SqlStore

T = TypeVar("T")


def parse_url(url: str) -> sa.URL:
    try:
        return sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        # The cause is left out, since it may quote a password.
        raise ConfigError(
            "The database URL is not valid. Its form is scheme://user:password@host:port/database, "
            "with @ : / ? # and % in the password written as %40 %3A %2F %3F %23 and %25."
        ) from None


class SqlDriver(SqlStore, abc.ABC):
    """A base for drivers on SQLAlchemy. The engine's connections must be in autocommit mode.

    SQLAlchemy builds and compiles each statement and pools the connections. On our own
    connections, the compiled text goes straight to the cursor, which halves a small call's cost.
    """

    shared = True
    location: str

    def __init__(
        self, engine: sa.Engine, sql: Statements, settings: Settings, *, row_locks: bool
    ) -> None:
        super().__init__(sql, self._execute_alone, row_locks=row_locks)
        self.engine = engine
        self._may_create = settings.migrate
        self._errors = (engine.dialect.loaded_dbapi.Error, sa.exc.DBAPIError, sa.exc.TimeoutError)
        self._compiled: dict[sa.Executable, tuple[str, dict[str, Any]]] = {}
        self._schema_is_current = False
        self._pid = os.getpid()
        self._schema_lock = threading.Lock()

    # What a database's driver supplies.

    @abc.abstractmethod
    def listen(self) -> Listener: ...

    @abc.abstractmethod
    def announce(self) -> None:
        """Tell listeners, after a commit, that jobs may be pending."""

    @abc.abstractmethod
    def begin(self, cursor: Any, exclusive: bool) -> float | None:
        """Begin a transaction. Return the database's time if that comes at no cost."""

    @abc.abstractmethod
    def is_same_database(self, connection: sa.Connection) -> bool: ...

    @abc.abstractmethod
    def join(self, connection: sa.Connection) -> bool:
        """Make the caller's transaction ready for our writes, and return whether there is one."""

    @abc.abstractmethod
    def has_version_table(self, execute: Execute) -> bool: ...

    @abc.abstractmethod
    def translate(self, error: BaseException) -> DatabaseError:
        """Return our error for the database library's."""

    def announce_on_commit(self, connection: sa.Connection) -> None:
        """Tell listeners when the caller's transaction commits, if the database can."""

    def before_migrating(self, execute: Execute) -> None:
        """Keep other migrations out until this transaction ends."""

    def send(self, cursor: Any, text: str, params: Mapping[str, Any] | None = None) -> list[Any]:
        """Execute SQL text, and return its rows."""
        cursor.execute(text, params)
        return list(cursor.fetchall()) if cursor.description else []

    @contextlib.contextmanager
    def reading(self) -> Iterator[Any]:
        """Lend a cursor from the engine's pool."""
        if self._pid != os.getpid():  # After a fork, the pool's connections are the parent's.
            self._pid = os.getpid()
            self.engine.dispose(close=False)
        connection = self._guarded(self.engine.raw_connection)
        try:
            yield self._guarded(connection.cursor)
        except BaseException as error:
            # Closing is the one sure way to roll back, whatever was cut short.
            connection.invalidate(error)
            raise
        finally:
            connection.close()

    def writing(self) -> contextlib.AbstractContextManager[Any]:
        """Lend a cursor to write with. If the block raises, its transaction is rolled back."""
        return self.reading()

    # The protocol.

    def now(self) -> float:
        return float(self._execute(self._sql.for_now(), {})[0][0])

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        if len(jobs) != 1:
            return self._atomically(lambda store: store.insert(jobs)) if jobs else []
        ids = super().insert(jobs)
        self.announce()
        return ids

    def amend(self, *args: Any, **options: Any) -> dict[int, str | None]:
        return self._atomically(lambda store: store.amend(*args, **options))

    def save(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow] = ()) -> None:
        self._atomically(lambda store: store.save(rows, attempts))

    def wake(self, query: Any) -> int:
        return self._atomically(lambda store: store.wake(query))

    def delete(self, ids: Sequence[int]) -> None:
        self._atomically(lambda store: store.delete(ids))

    def write_cells(self, cells: Sequence[Cell]) -> None:
        self._atomically(lambda store: store.write_cells(cells))

    def transaction(
        self, *, connection: Any = None, exclusive: bool = False
    ) -> contextlib.AbstractContextManager[Store]:
        if connection is not None:
            return self._borrow(connection_of(connection))
        self._check_schema()
        return self._own_transaction(exclusive)

    def migrate(self) -> int:
        if self._stored_version(self._execute_unchecked) < SCHEMA_VERSION:
            with self._own_transaction(exclusive=False) as store:
                self._upgrade(store._execute)
        self._schema_is_current = True
        return SCHEMA_VERSION

    def schema_sql(self, since: int) -> list[str]:
        steps = [version_table(self._sql)] * (since == 0) + steps_since(self._sql, since)
        return [self._compile(step)[0].strip() for step in steps]

    def close(self) -> None:
        self.engine.dispose(close=self._pid == os.getpid())

    # Inside.

    def _atomically(self, work: Callable[[Store], T]) -> T:
        with self.transaction() as store:
            return work(store)

    @contextlib.contextmanager
    def _own_transaction(self, exclusive: bool) -> Iterator[SqlStore]:
        with self.writing() as cursor:
            execute = functools.partial(self._execute_on, cursor)
            store = SqlStore(self._sql, execute, row_locks=self._row_locks)
            if now := self._guarded(self.begin, cursor, exclusive):
                store.set_clock(now)
            yield store
            self._guarded(self.send, cursor, "COMMIT")
        if store.has_news:
            self.announce()

    @contextlib.contextmanager
    def _borrow(self, connection: sa.Connection) -> Iterator[Store]:
        def execute(statement: sa.Executable, params: dict[str, Any]) -> list[Any]:
            wanted = {name: params[name] for name in self._compile(statement)[1] if name in params}
            result = self._guarded(connection.execute, statement, wanted)
            return [tuple(row) for row in result] if result.returns_rows else []

        if not self._guarded(self.is_same_database, connection):
            raise InvalidArgument(
                f"connection is to another database than the queue's, {self.location}. "
                "Jobs can only commit with data in the same one."
            )
        if not self._guarded(self.join, connection):
            raise InvalidArgument(
                "connection is in autocommit mode, so nothing could roll back with it. "
                "Use one with a transaction, or leave connection= out."
            )
        self.check_schema_within(execute)
        store = SqlStore(self._sql, execute, row_locks=self._row_locks)
        yield store
        if store.has_news:
            self._guarded(self.announce_on_commit, connection)

    def check_schema_within(self, execute: Execute) -> None:
        """Check or create the schema, when the caller's transaction is already open."""
        self._check_schema()

    def create_schema_within(self, execute: Execute) -> None:
        """Check the schema through the caller's transaction, and create a missing one in it."""
        if not self._schema_is_current:
            # Not remembered, since the caller may yet roll back a schema made here.
            self._require_schema(execute, create=lambda: self._upgrade(execute))

    def _check_schema(self) -> None:
        if not self._schema_is_current:
            with self._schema_lock:
                self._require_schema(self._execute_unchecked, create=self.migrate)
                self._schema_is_current = True

    def _require_schema(self, execute: Execute, create: Callable[[], object]) -> None:
        version = self._stored_version(execute)
        if version == 0 and self._may_create:
            create()
        elif version < SCHEMA_VERSION:
            found = f"schema version {version}" if version else "no Queuety tables"
            raise SchemaError(f'{self.location} has {found}. Run "queuety migrate".')

    def _upgrade(self, execute: Execute) -> None:
        self.before_migrating(execute)
        execute(version_table(self._sql), {})
        for step in steps_since(self._sql, self._stored_version(execute)):
            execute(step, {})

    def _stored_version(self, execute: Execute) -> int:
        rows = execute(self._sql.for_version(), {}) if self.has_version_table(execute) else []
        version = int(rows[0][0]) if rows else 0
        if version > SCHEMA_VERSION:
            raise SchemaError(
                f"{self.location} has schema version {version}, but this Queuety knows versions "
                f"up to {SCHEMA_VERSION}. Upgrade Queuety."
            )
        return version

    def _execute_alone(self, statement: sa.Executable, params: dict[str, Any]) -> list[Any]:
        self._check_schema()
        with self.writing() if statement.is_dml else self.reading() as cursor:
            return self._execute_on(cursor, statement, params)

    def _execute_unchecked(self, statement: sa.Executable, params: dict[str, Any]) -> list[Any]:
        with self.reading() as cursor:
            return self._execute_on(cursor, statement, params)

    def _execute_on(
        self, cursor: Any, statement: sa.Executable, params: dict[str, Any]
    ) -> list[Any]:
        text, defaults = self._compile(statement)
        return self._guarded(self.send, cursor, text, defaults | params)

    def _compile(self, statement: Any) -> tuple[str, dict[str, Any]]:
        if (found := self._compiled.get(statement)) is None:
            compiled = statement.compile(dialect=self.engine.dialect)
            self._compiled[statement] = found = str(compiled), dict(compiled.params or {})
        return found

    def _guarded(self, call: Callable[..., T], *args: Any) -> T:
        try:
            return call(*args)
        except self._errors as error:
            if isinstance(error, sa.exc.TimeoutError):
                raise DatabaseUnavailable(f"No connection to {self.location} came free.") from None
            raise self.translate(getattr(error, "orig", None) or error) from None

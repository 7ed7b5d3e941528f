"""What any SQL driver needs, whatever its tables: connections, transactions and their errors."""

import abc
import contextlib
import dataclasses
import functools
import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

import sqlalchemy as sa

from queuety_core import (
    AttemptRow,
    Cell,
    CommitUnknown,
    DatabaseError,
    DatabaseUnavailable,
    InvalidArgument,
    Listener,
    QueueMoved,
    SchemaError,
    Store,
    past_conflicts,
)
from queuety_dbapi import DbapiConnection, unknown_connection

T = TypeVar("T")

_ERRORS = (sa.exc.DBAPIError, sa.exc.TimeoutError, ConnectionError)


class JoinedStore(Store, Protocol):
    """A store in one transaction."""

    news: set[str | None]
    """The queues in which a write may have given workers something to do. None stands for any."""

    def set_clock(self, now: float) -> None: ...


S = TypeVar("S", bound=JoinedStore)


@dataclasses.dataclass(frozen=True)
class _Announcement:
    """A callback that equals its like, so that a caller's many pushes need only one."""

    announce: Callable[[Collection[str]], None]
    queues: frozenset[str]

    def __call__(self) -> None:
        self.announce(self.queues)


def _queues_in(news: set[str | None]) -> frozenset[str]:
    return frozenset() if None in news else frozenset(filter(None, news))


class BaseSqlDriver(abc.ABC, Generic[S]):
    """The part of a driver that knows no table. The engine's connections are in autocommit mode.

    SQLAlchemy pools the connections, and compiles each statement that is not text already. On our
    own connections, the text goes straight to the cursor, which halves a small call's cost.

    A driver derives from this, then from its store, and last from `Driver`.
    """

    location: str

    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self._errors: tuple[type[Exception], ...] = (engine.dialect.loaded_dbapi.Error, *_ERRORS)
        self._compiled: dict[sa.Executable, tuple[str, dict[str, Any]]] = {}
        self._pid = os.getpid()
        self._rechecking = threading.Lock()

    # What a database's driver supplies.

    @abc.abstractmethod
    def store_on(self, execute: Callable[[Any, Any], list[Any]]) -> S:
        """Return a store that runs its statements by `execute(statement, parameters)`."""

    @abc.abstractmethod
    def check_schema(self) -> None:
        """Raise unless the tables exist or can be created. Called before each transaction."""

    @abc.abstractmethod
    def listen(self) -> Listener: ...

    @abc.abstractmethod
    def announce(self, queues: Collection[str] = ()) -> None:
        """Tell listeners, after a commit, that jobs may be pending in these queues, or in any."""

    @abc.abstractmethod
    def begin(self, cursor: Any, exclusive: bool) -> float | None:
        """Begin a transaction. Return the database's time if that comes at no cost."""

    @abc.abstractmethod
    def is_same_database(self, connection: DbapiConnection) -> bool: ...

    @abc.abstractmethod
    def translate(self, error: BaseException) -> DatabaseError:
        """Return our error for the database library's."""

    def recheck_schema(self) -> None:
        """Raise `QueueMoved` if that is why `translate` has given a `SchemaError`."""

    def is_disconnect(self, error: BaseException) -> bool:
        """Whether the library's error leaves it unknown what became of the statement."""
        return False

    def begin_independent(self, cursor: Any) -> float | None:
        """Begin a transaction that changes no stored job, so may run beside an exclusive one."""
        return self.begin(cursor, False)

    def join(self, connection: DbapiConnection) -> bool:
        """Make the caller's transaction ready for our writes, and return whether there is one."""
        return connection.in_transaction()

    def own_store_on(self, execute: Callable[[Any, Any], list[Any]]) -> S:
        """Return the store of a transaction that `commit_store` will end."""
        return self.store_on(execute)

    def commit_store(self, cursor: Any, store: S) -> None:
        """Commit a transaction of the driver's own."""
        self._commit(cursor, "COMMIT")

    def announce_on_commit(self, connection: DbapiConnection, queues: Collection[str]) -> None:
        """Tell listeners when the caller's transaction commits, if the database can."""

    @contextlib.contextmanager
    def borrowed_store(self, execute: Callable[[Any, Any], list[Any]]) -> Iterator[S]:
        """Lend a store that works in the caller's transaction."""
        self.check_schema()
        yield self.store_on(execute)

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
        try:
            connection = self._guarded(self.engine.raw_connection)
        except sa.exc.InvalidRequestError:  # The pool gives up when a replacement is unfit too.
            raise DatabaseUnavailable(f"New connections to {self.location} kept failing.") from None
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

    def amend(self, *args: Any, **options: Any) -> dict[int, str | None]:
        return self._atomically(lambda store: store.amend(*args, **options))

    def update(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        attempts: Sequence[AttemptRow] = (),
    ) -> None:
        self._atomically(lambda store: store.update(columns, rows, attempts))

    def wake(self, query: Any) -> int:
        return self._atomically(lambda store: store.wake(query))

    def delete(self, ids: Sequence[int]) -> None:
        self._atomically(lambda store: store.delete(ids))

    def write_cells(self, cells: Sequence[Cell]) -> None:
        self._atomically(lambda store: store.write_cells(cells))

    def transaction(
        self, *, connection: Any = None, exclusive: bool = False
    ) -> contextlib.AbstractContextManager[Store]:
        if isinstance(connection, DbapiConnection):
            return self._borrow(connection)
        if connection is not None:
            raise unknown_connection(connection)
        self.check_schema()
        return self._own_transaction(lambda cursor: self.begin(cursor, exclusive))

    def close(self) -> None:
        self.engine.dispose(close=self._pid == os.getpid())

    # Inside.

    def _atomically(
        self, work: Callable[[S], T], begin: Callable[[Any], float | None] | None = None
    ) -> T:
        """Run `work` in a transaction of its own, and again if that is rolled back for another."""

        def once() -> T:
            with self._own_transaction(begin or (lambda c: self.begin(c, False))) as store:
                return work(store)

        self.check_schema()
        return past_conflicts(once)

    @contextlib.contextmanager
    def _own_transaction(self, begin: Callable[[Any], float | None]) -> Iterator[S]:
        for may_repeat in (True, False):
            has_begun = False
            try:
                with self.writing() as cursor:
                    store = self.own_store_on(functools.partial(self._execute_on, cursor))
                    if now := self._guarded(begin, cursor):
                        store.set_clock(now)
                    has_begun = True
                    yield store
                    self.commit_store(cursor, store)
                break
            except DatabaseUnavailable as error:
                if has_begun or not (may_repeat and self._was_disconnected(error)):
                    raise
        if store.news:
            self.announce(_queues_in(store.news))

    @contextlib.contextmanager
    def _borrow(self, connection: DbapiConnection) -> Iterator[Store]:
        def guarded(call: Callable[..., T], *args: Any) -> T:
            try:
                return call(*args)
            except self._errors + connection.errors() as error:
                raise self._translated(error) from None

        def execute(statement: sa.Executable | str, params: Any) -> list[Any]:
            if isinstance(statement, str):
                return guarded(connection.execute, statement, params)
            return guarded(
                connection.execute_compiled, statement, params, *self._compile(statement)
            )

        guarded(connection.prepare)
        if connection.is_pipelined():
            raise InvalidArgument(
                "connection is in pipeline mode, where a statement's answer comes too late. Make "
                "this call before or after the pipeline() block, in the same transaction."
            )
        if not guarded(self.is_same_database, connection):
            raise InvalidArgument(
                f"connection is to another database than the queue's, {self.location}. "
                "Jobs can only commit with data in the same one."
            )
        if not guarded(self.join, connection):
            raise InvalidArgument(
                "connection is in autocommit mode, so nothing could roll back with it. "
                "Use one with a transaction, or leave connection= out."
            )
        with self.borrowed_store(execute) as store:
            yield store
        queues = _queues_in(store.news)
        if store.news and not connection.on_commit(_Announcement(self.announce, queues)):
            guarded(self.announce_on_commit, connection, queues)

    def _execute_unchecked(self, statement: sa.Executable | str, params: Any) -> list[Any]:
        """Read without checking the schema. If the connection is lost, read again on a new one."""

        def read() -> list[Any]:
            with self.reading() as cursor:
                return self._execute_on(cursor, statement, params)

        try:
            return read()
        except DatabaseUnavailable as error:
            if not self._was_disconnected(error):
                raise
        return read()

    def _commit(self, cursor: Any, text: str, params: dict[str, Any] | None = None) -> list[Any]:
        """Send `COMMIT`, or a write that commits by itself."""
        try:
            return self._guarded(self.send, cursor, text, params)
        except DatabaseUnavailable as error:
            if self._was_disconnected(error):
                raise CommitUnknown(f"{error} The change may or may not be stored.") from None
            raise

    def _was_disconnected(self, error: DatabaseError) -> bool:
        """Whether `_guarded` raised this because an open connection was lost."""
        return error.__context__ is not None and self.is_disconnect(error.__context__)

    def _execute_on(self, cursor: Any, statement: sa.Executable | str, params: Any) -> list[Any]:
        if isinstance(statement, str):
            return self._guarded(self.send, cursor, statement, params)
        text, defaults = self._compile(statement)
        return self._guarded(self.send, cursor, text, defaults | params)

    def _compile(self, statement: Any) -> tuple[str, dict[str, Any]]:
        if (found := self._compiled.get(statement)) is None:
            compiled = statement.compile(dialect=self.engine.dialect)
            self._compiled[statement] = found = str(compiled), dict(compiled.params or {})
        return found

    def _explained(self, error: DatabaseError) -> DatabaseError:
        # One thread asks. Each holds a connection here, so together they could empty the pool.
        if isinstance(error, SchemaError) and self._rechecking.acquire(blocking=False):
            try:
                self.recheck_schema()
            except DatabaseError as found:
                return found if isinstance(found, QueueMoved) else error
            finally:
                self._rechecking.release()
        return error

    def _guarded(self, call: Callable[..., T], *args: Any) -> T:
        try:
            return call(*args)
        except self._errors as error:
            raise self._translated(error) from None

    def _translated(self, error: Exception) -> DatabaseError:
        if isinstance(error, sa.exc.TimeoutError):
            return DatabaseUnavailable(f"No connection to {self.location} came free.")
        if isinstance(error, ConnectionError):  # asyncpg and pg8000 let the socket's error through.
            return DatabaseUnavailable(f"{self.location}: {error}.")
        ours = self.translate(getattr(error, "orig", None) or error)
        # SQLAlchemy knows how each library that a caller may use reports a lost connection.
        if getattr(error, "connection_invalidated", False) and type(ours) is DatabaseError:
            ours = DatabaseUnavailable(str(ours))
        return self._explained(ours)

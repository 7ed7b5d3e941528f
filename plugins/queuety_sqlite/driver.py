"""SQLite in WAL mode with full durability, shared safely by many processes on one host."""

import contextlib
import logging
import os
import random
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from queuety_core import (
    ConfigError,
    DatabaseError,
    DatabaseUnavailable,
    Listener,
    Settings,
    as_seconds,
)
from queuety_sql import Execute, SqlDriver, parse_url
from queuety_sqlite.forks import disconnect_at_forks
from queuety_sqlite.listener import Doorbell, ring
from queuety_sqlite.statements import SqliteStatements

log = logging.getLogger("queuety")

_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
_PASSING = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM)
_HAS_VERSION_TABLE = sa.text("SELECT 1 FROM sqlite_master WHERE name = 'queuety_schema'")


class _Users:
    """The threads of one process that use the file."""

    def __init__(self) -> None:
        self.writing = threading.RLock()
        self.connection: sqlite3.Connection | None = None
        """The writers' connection, while none is using it."""
        self.door = threading.RLock()
        self.readers: set[int] = set()


class SqliteDriver(SqlDriver):
    def __init__(self, url: str, settings: Settings) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise ConfigError(f"Queuety needs SQLite 3.35 or newer, not {sqlite3.sqlite_version}.")
        self._path, self._patience = _read_url(url, settings.folder)
        self._is_default = "url" not in settings.model_fields_set
        self._users = defaultdict(_Users, {os.getpid(): _Users()})
        self.location = f"sqlite:///{self._path}"
        engine = sa.create_engine(
            "sqlite://",
            creator=self._connect,
            paramstyle="named",
            poolclass=sa.QueuePool,
            max_overflow=-1,
            pool_use_lifo=True,
            pool_reset_on_return=None,
        )
        super().__init__(engine, SqliteStatements(), settings, row_locks=False)
        disconnect_at_forks(self)

    def listen(self) -> Listener:
        return Doorbell(self._path, lambda: self._guarded(self._connect))

    def announce(self) -> None:
        ring(self._path)

    def begin(self, cursor: Any, exclusive: bool) -> float:
        self.send(cursor, "BEGIN IMMEDIATE")
        return 0

    def is_same_database(self, connection: sa.Connection) -> bool:
        if connection.dialect.name != "sqlite":
            return False
        file = connection.exec_driver_sql("PRAGMA database_list").all()[0][2]
        return bool(file) and Path(file).resolve() == self._path

    def join(self, connection: sa.Connection) -> bool:
        if not connection.execute(_HAS_VERSION_TABLE).all():
            if not self._may_create:
                return True  # The check of the schema, which comes next, says what is wrong.
            connection.execute(sa.schema.CreateTable(self._sql.tables.version, if_not_exists=True))
        # A write that changes nothing opens the caller's transaction, and takes the write lock.
        connection.exec_driver_sql("UPDATE queuety_schema SET version = version WHERE 0")
        native: Any = connection.connection.driver_connection
        return bool(native.in_transaction)

    def check_schema_within(self, execute: Execute) -> None:
        self.create_schema_within(execute)  # Our own connection would wait for the caller's lock.

    def has_version_table(self, execute: Execute) -> bool:
        return bool(execute(_HAS_VERSION_TABLE, {}))

    def send(self, cursor: Any, text: str, params: Mapping[str, Any] | None = None) -> list[Any]:
        """Wait for the write lock in short turns. SQLite's own growing pauses starve a waiter."""
        deadline = None
        while True:
            try:
                rows: list[Any] = cursor.execute(text, params or ()).fetchall()
            except sqlite3.OperationalError as error:
                deadline = deadline or time.monotonic() + self._patience
                if _code(error) not in _BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(random.uniform(0, 0.002))
            else:
                return rows

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Cursor]:
        """Queue this process's writers on a lock, which hands over faster than polling does.

        They share one connection, whose page cache another's writes would empty.
        """
        users = self._users[os.getpid()]
        try:
            # Inside the try, since a job's timeout can land just as the lock is won.
            if not users.writing.acquire(timeout=self._patience):
                raise self._locked()
            connection, users.connection = users.connection, None
            connection = connection or self._guarded(self._connect)
            cursor = connection.cursor()
            try:
                yield cursor
            except BaseException:
                cursor.close()  # An unfinished statement would put off the rollback.
                connection.close()
                raise
            users.connection = connection
        finally:
            try:  # noqa: SIM105
                users.writing.release()
            except RuntimeError:
                pass  # It was never won.

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Cursor]:
        users, thread = self._users[os.getpid()], threading.get_ident()
        try:
            with users.door:
                users.readers.add(thread)
            with super().reading() as cursor:
                yield cursor
        finally:
            users.readers.discard(thread)

    @contextlib.contextmanager
    def disconnected(self) -> Iterator[None]:
        """Let other threads' calls end, close the connections, and hold back new calls."""
        users, deadline = self._users[os.getpid()], time.monotonic() + self._patience
        with contextlib.ExitStack() as held:
            if users.writing.acquire(timeout=self._patience):
                held.callback(users.writing.release)
            held.enter_context(users.door)
            while users.readers and time.monotonic() < deadline:
                time.sleep(0.001)
            self.close()
            yield

    def close(self) -> None:
        super().close()
        users = self._users[os.getpid()]
        if users.writing.acquire(blocking=False):
            connection, users.connection = users.connection, None
            users.writing.release()
            if connection:
                connection.close()

    def translate(self, error: BaseException) -> DatabaseError:
        code = _code(error)
        if code in _BUSY:
            return self._locked()
        if code == sqlite3.SQLITE_NOTADB:
            return DatabaseError(f"{self._path} is not a SQLite database.")
        if code == sqlite3.SQLITE_CANTOPEN and not self._path.parent.is_dir():
            return DatabaseError(f"Cannot open {self._path}: its folder does not exist.")
        if code == sqlite3.SQLITE_IOERR:  # A quota or a file size limit gives this too.
            return DatabaseUnavailable(f"{self._path}: {error}. Is its disk full?")
        kind = DatabaseUnavailable if code in _PASSING else DatabaseError
        return kind(f"{self._path}: {error}.")

    def _locked(self) -> DatabaseUnavailable:
        return DatabaseUnavailable(
            f"{self._path} stayed locked for {self._patience:g} s. If this program has a "
            "transaction open on that file, push inside it with connection=."
        )

    def _connect(self) -> sqlite3.Connection:
        is_new = not self._path.exists()
        connection = sqlite3.connect(
            self._path, timeout=0.008, isolation_level=None, check_same_thread=False
        )
        try:
            for pragma in ("journal_mode = WAL", "synchronous = FULL", "temp_store = MEMORY"):
                self.send(connection, f"PRAGMA {pragma}")
        except BaseException:
            connection.close()
            raise
        if is_new and self._is_default:
            log.warning("Created the database %s", self._path)
        return connection


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _read_url(url: str, folder: Path) -> tuple[Path, float]:
    """Return the file, and how long to wait for its write lock."""
    parsed = parse_url(url)
    if parsed.host or parsed.username or not parsed.database:
        raise ConfigError(
            "A SQLite URL is sqlite:///relative/path.db, or with four slashes an absolute path."
        )
    if parsed.database == ":memory:":
        raise ConfigError("For a queue in memory, use the URL memory://.")
    for name in parsed.query.keys() - {"timeout"}:
        raise ConfigError(f'A SQLite URL has no option "{name}". Its only option is "timeout".')
    try:
        patience = as_seconds(float(str(parsed.query.get("timeout", 15))), "timeout")
    except ValueError:
        raise ConfigError("A SQLite URL's timeout must be a number of seconds.") from None
    try:
        path = (folder / Path(parsed.database).expanduser()).resolve()
    except (ValueError, RuntimeError, OSError) as error:
        raise ConfigError(f"The SQLite URL's path cannot be used: {error}") from None
    return path, min(patience, 86400)

"""SQLite in WAL mode with full durability, shared safely by many processes on one host."""

import contextlib
import logging
import os
import random
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from queuety_core import (
    ConfigError,
    Conflict,
    DatabaseError,
    DatabaseTimeout,
    DatabaseUnavailable,
    Listener,
    SchemaError,
    Settings,
)
from queuety_dbapi import DbapiConnection, held_write_locks
from queuety_sql import Execute, SqlDriver
from queuety_sqlite import checkpoints, files, own_locks
from queuety_sqlite.forks import disconnect_at_forks
from queuety_sqlite.listener import PipeListener, wake_listeners
from queuety_sqlite.statements import SqliteStatements
from queuety_sqlite.urls import read_url

log = logging.getLogger("queuety")

_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
_TEMPORARY = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_CANTOPEN,
)
_HAS_VERSION_TABLE = sa.text("SELECT 1 FROM sqlite_master WHERE name = 'queuety_schema'")
_ENCODING = sa.text("SELECT encoding FROM pragma_encoding")
_COLUMN_NAMES = sa.text(
    "SELECT name FROM pragma_table_info('queuety_jobs') "
    "UNION SELECT name FROM pragma_table_info('queuety_schema')"
)
_LAST_ID = sa.text("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'queuety_jobs'")
_FORGET_LAST_ID = sa.text("DELETE FROM sqlite_sequence WHERE name = 'queuety_jobs'")
_SET_LAST_ID = sa.text("INSERT INTO sqlite_sequence VALUES ('queuety_jobs', :id)").bindparams(id=0)
_TAKE_WRITE_LOCK = "UPDATE queuety_schema SET version = version WHERE 0"
"""A write that changes nothing. It also opens the caller's transaction, if that is still to do."""
_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # On macOS, a plain fsync leaves the data in the drive's cache.
    "temp_store = MEMORY",
    *checkpoints.PRAGMAS,
)


class _ProcessState:
    """How the threads of one process share the file. A forked child starts with its own."""

    def __init__(self) -> None:
        self.writing = threading.RLock()
        self.connection: sqlite3.Connection | None = None
        """The writers' connection, while none is using it."""
        self.new_readers = threading.RLock()
        """Held across a fork, so that no read starts meanwhile."""
        self.readers: set[int] = set()


class SqliteDriver(SqlDriver):
    """Keeps jobs in one file, which has one writer at a time."""

    single_writer = True

    def __init__(self, url: str, settings: Settings) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise ConfigError(f"Queuety needs SQLite 3.35 or newer, not {sqlite3.sqlite_version}.")
        self._path, self._timeout = read_url(url, settings.folder)
        self._wal = f"{self._path}-wal"
        self._may_create = settings.migrate
        self._is_default = "url" not in settings.model_fields_set
        self._processes = defaultdict(_ProcessState, {os.getpid(): _ProcessState()})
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
        return PipeListener(self._path, lambda: self._guarded(self._connect))

    def announce(self, queues: Collection[str] = ()) -> None:
        wake_listeners(self._path)

    def begin(self, cursor: Any, exclusive: bool) -> float:
        self.send(cursor, "BEGIN IMMEDIATE")
        return 0

    def is_same_database(self, connection: DbapiConnection) -> bool:
        if connection.vendor != "sqlite":
            return False
        file = connection.execute("PRAGMA database_list")[0][2]
        return file == str(self._path) or (bool(file) and Path(file).resolve() == self._path)

    def join(self, connection: DbapiConnection) -> bool:
        return not self._take_write_lock(connection.execute) or connection.in_transaction()

    def check_schema_within(self, execute: Execute) -> None:
        self._schema.check_within(execute)  # Our own connection would wait for the caller's lock.

    def has_version_table(self, execute: Execute) -> bool:
        # Connecting would create a missing file, even where nothing may be created.
        if not (self._may_create or os.path.exists(self._path)):
            return False
        self.sql.encoding = execute(_ENCODING, {})[0][0]  # A file made by others may be in UTF-16.
        return bool(execute(_HAS_VERSION_TABLE, {}))

    def column_names(self, execute: Execute) -> set[str]:
        return {name for (name,) in execute(_COLUMN_NAMES, {})} if self._path.exists() else set()

    def last_id(self) -> int:
        return int(self.execute(_LAST_ID, {})[0][0])

    def skip_ids(self, execute: Execute, last_id: int) -> None:
        execute(_FORGET_LAST_ID, {})
        execute(_SET_LAST_ID, {"id": last_id})

    def send(self, cursor: Any, text: str, params: Mapping[str, Any] | None = None) -> list[Any]:
        """Wait for the write lock in short turns. SQLite's own growing pauses starve a waiter."""
        deadline = None
        while True:
            try:
                rows: list[Any] = cursor.execute(text, params or ()).fetchall()
            except sqlite3.OperationalError as error:
                deadline = deadline or time.monotonic() + self._timeout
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
        self.check_own_lock(0)
        process = self._processes[os.getpid()]
        try:
            # Inside the try, since a job's timeout can be raised just as the lock is acquired.
            if not process.writing.acquire(timeout=self._timeout):
                raise self._locked()
            connection, process.connection = process.connection, None
            connection = connection or self._guarded(self._connect)
            cursor = connection.cursor()
            try:
                yield cursor
                checkpoints.run_if_due(self._wal, connection, self._connect)
            except BaseException:
                cursor.close()  # An unfinished statement would put off the rollback.
                connection.close()
                raise
            process.connection = connection
        finally:
            try:  # noqa: SIM105
                process.writing.release()
            except RuntimeError:
                pass  # It was never acquired.

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Cursor]:
        process, thread = self._processes[os.getpid()], threading.get_ident()
        try:
            with process.new_readers:
                process.readers.add(thread)
            with super().reading() as cursor:
                yield cursor
        finally:
            process.readers.discard(thread)

    @contextlib.contextmanager
    def disconnected(self) -> Iterator[None]:
        """Let other threads' calls end, close the connections, and hold back new calls."""
        process, deadline = self._processes[os.getpid()], time.monotonic() + self._timeout
        with contextlib.ExitStack() as held:
            if process.writing.acquire(timeout=self._timeout):
                held.callback(process.writing.release)
            held.enter_context(process.new_readers)
            while process.readers and time.monotonic() < deadline:
                time.sleep(0.001)
            self.close()
            yield

    def close(self) -> None:
        super().close()
        process = self._processes[os.getpid()]
        if process.writing.acquire(blocking=False):
            connection, process.connection = process.connection, None
            process.writing.release()
            if connection:
                connection.close()

    def translate(self, error: BaseException) -> DatabaseError:
        code = _code(error)
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY_SNAPSHOT:
            return Conflict(
                f"{self._path} has changed since this transaction first read it. "
                "Roll back and try again, or start the transaction with BEGIN IMMEDIATE."
            )
        if code in _BUSY:
            return self._locked()
        if code == sqlite3.SQLITE_NOTADB:
            return DatabaseError(f"{self._path} is not a SQLite database.")
        if code == sqlite3.SQLITE_CANTOPEN and not self._path.parent.is_dir():
            return DatabaseError(f"Cannot open {self._path}: its folder does not exist.")
        if code == sqlite3.SQLITE_IOERR:  # A quota or a file size limit gives this too.
            return DatabaseUnavailable(f"{self._path}: {error}. Is its disk full?")
        if "no such column" in str(error) or "has no column" in str(error):
            return SchemaError(f"{self._path}: {error}.")
        kind = DatabaseUnavailable if code in _TEMPORARY else DatabaseError
        return kind(f"{self._path}: {error}.")

    def _take_write_lock(self, run: Callable[[str], object]) -> bool:
        """Return False if the tables are missing, which the check of the schema then reports."""
        # Write before any read: SQLite does not wait for the lock in a transaction that has read.
        try:
            run(_TAKE_WRITE_LOCK)
        except (sa.exc.OperationalError, sqlite3.OperationalError) as error:
            if "no such table" not in str(error):
                raise
            if not self._may_create:
                return False
            run(self.schema_sql(0)[0])
            run(_TAKE_WRITE_LOCK)
        return True

    def check_own_lock(self, waited: float) -> None:
        for lock in held_write_locks():
            if self.is_same_database(DbapiConnection(lock.native, "sqlite")):
                raise own_locks.own_lock_error(self._path, lock)
        if waited > 3 * self._timeout and isinstance(error := self._locked(), DatabaseTimeout):
            raise error

    def _locked(self) -> DatabaseUnavailable:
        return own_locks.locked_error(self._path, self._timeout)

    def _connect(self) -> sqlite3.Connection:
        if is_new := not self._path.exists():
            files.create_closed(self._path)
        connection = sqlite3.connect(
            self._path, timeout=0.008, isolation_level=None, check_same_thread=False
        )
        try:
            for pragma in _PRAGMAS:
                self.send(connection, f"PRAGMA {pragma}")
        except BaseException:
            connection.close()
            raise
        if is_new and self._is_default:
            log.warning("Created the database %s", self._path)
        return connection


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF

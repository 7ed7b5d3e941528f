"""MySQL and MariaDB through PyMySQL."""

import contextlib
import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pymysql
import sqlalchemy as sa
from pymysql.converters import escape_item

from queuety_core import (
    NO_CAPS,
    PAUSED,
    AttemptRow,
    Caps,
    Claim,
    Conflict,
    DatabaseError,
    Driver,
    JobRow,
    Listener,
    NewJob,
    Settings,
)
from queuety_dbapi import DbapiConnection
from queuety_mysql import errors, inserts, risks
from queuety_mysql.claims import MysqlClaim
from queuety_mysql.connections import BETWEEN_TRANSACTIONS, Connector
from queuety_mysql.joining import Sessions, all_or_nothing
from queuety_mysql.listener import ANNOUNCE, COALESCE_SECONDS, PollingListener
from queuety_mysql.ready_jobs import READY, distinct
from queuety_mysql.schema import Schema, statements_since
from queuety_mysql.sql import NOW, Execute, literal
from queuety_mysql.store import MysqlStore
from queuety_mysql.tables import VERSION
from queuety_mysql.urls import read_url
from queuety_sql import BaseSqlDriver, QueueState, silence_seconds

# MySQL has no limit for an idle transaction, only for a silent connection. So those are short
# during a transaction, and a frozen worker loses its locks, also in the middle of a long message.
_SILENT = "SET wait_timeout = {0}, net_read_timeout = {0}, net_write_timeout = {0}, "
_BEGIN = "innodb_lock_wait_timeout = {wait}; BEGIN; {lock} SELECT " + NOW
_COMMIT = f"COMMIT; SET {BETWEEN_TRANSACTIONS}"
_LOCK = "SELECT 1 FROM queuety_schema WHERE only_row = 1"
_INDEPENDENT = _BEGIN.format(wait=10, lock="")
_EXCLUSIVE = _BEGIN.format(wait=1, lock=f"{_LOCK} FOR UPDATE;")  # All others wait behind it.


class MysqlDriver(BaseSqlDriver[MysqlStore], MysqlStore, Driver):
    """Keeps jobs in InnoDB tables.

    Each transaction shares a lock on the row of `queuety_schema`, which an exclusive transaction
    takes for itself. Pushes and claims need neither.
    """

    def __init__(self, url: str, settings: Settings) -> None:
        options, parsed = settings.section("mysql"), read_url(url)
        self.location = parsed.location
        self._password = parsed.password
        self._max_payload_bytes = settings.max_payload_bytes
        self._listen_interval: float = options.listen_interval
        self._silent = _SILENT.format(silence := silence_seconds(settings))
        self._shared = _BEGIN.format(wait=max(silence // 2, 1), lock=f"{_LOCK} LOCK IN SHARE MODE;")
        self._announced_at = -math.inf
        self._queues: defaultdict[str, QueueState] = defaultdict(QueueState)
        self._schema = Schema(
            self._execute_unchecked, self._transaction_unchecked, self.location, settings
        )
        self._sessions = Sessions(self._execute_unchecked, self.location)
        self._connector = Connector(url, parsed, settings)
        engine = sa.create_engine(
            "mysql+pymysql://",
            creator=self._connect,
            pool_size=options.pool_size,
            max_overflow=0,
            pool_timeout=30,
            pool_use_lifo=True,
            pool_reset_on_return=None,
        )
        sa.event.listen(engine, "checkout", self._connector.on_checkout)
        BaseSqlDriver.__init__(self, engine)
        MysqlStore.__init__(self, self._read)

    # The protocols.

    def now(self) -> float:
        return float(self._read(f"SELECT {NOW}", ())[0][0])

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        if len(jobs) != 1 or jobs[0].unique_key is not None:
            return self._atomically(lambda store: store.insert(jobs), self.begin_independent)
        self.check_schema()
        statement: Any = inserts.statement_for(jobs[0])
        try:
            with self.writing() as cursor:
                self._commit(cursor, *statement)
                return [cursor.lastrowid]
        except Conflict:
            return self._atomically(lambda store: store.insert(jobs), self.begin_independent)

    def claim(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps = NO_CAPS
    ) -> list[Claim]:
        state = self._queues[queue]
        return self._atomically(
            lambda store: MysqlClaim(store, queue, state, token, worker, lease).within(caps, limit),
            self.begin_independent,
        )

    def ready_queues(self) -> list[str]:
        names = list(distinct(self._read, "queue", READY, ()))
        paused = {cell.key for cell in self.read_cells([PAUSED + name for name in names])}
        return [name for name in names if PAUSED + name not in paused]

    def read_cells(self, keys: Sequence[str], *, lock: bool = False) -> list[Any]:
        return super().read_cells(keys)  # Outside a transaction, a lock would end at once.

    def listen(self) -> Listener:
        return PollingListener(self._read, self._listen_interval)

    def announce(self, queues: Collection[str] = ()) -> None:
        """Count up after the commit, and seldom: inside it, all commits would queue for the row."""
        if (now := time.monotonic()) - self._announced_at >= COALESCE_SECONDS:
            self._announced_at = now
            # If this fails, the change is stored all the same, and polling will find it.
            with contextlib.suppress(DatabaseError), self.writing() as cursor:
                self._guarded(self.send, cursor, ANNOUNCE)

    def migrate(self) -> int:
        self._schema.migrate()
        return VERSION

    def recount(self) -> None:
        self._atomically(MysqlStore.recount_within, self.begin_independent)

    def schema_sql(self, since: int) -> list[str]:
        return statements_since(since)

    def close(self) -> None:
        super().close()
        self._schema.leave_copy()

    def last_id(self) -> int:
        self.check_schema()
        return self._schema.last_id()

    def begin_copy(self) -> None:
        self._schema.begin_copy()

    def insert_copies(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow]) -> None:
        self._atomically(lambda store: store.insert_copies(rows, attempts))

    def finish_copy(self, last_id: int) -> None:
        def use_up_id(store: MysqlStore) -> None:  # Unlike ALTER TABLE, it needs no privilege.
            row = JobRow(last_id, "", "", "", None, 0, 0, "done", 0, None, None, False, None, None)
            store.insert_copies([row], [])
            store.delete([last_id])

        if last_id > self.last_id():
            self._atomically(use_up_id)
        self._schema.finish_copy()

    def mark_moved(self, target: str | None) -> None:
        if target is None:
            self._schema.unmark_moved()
        else:
            self._schema.mark_moved(target)

    def risks(self) -> list[str]:
        variables = dict(self._execute_unchecked(risks.VARIABLES, ()))
        found = risks.risks(variables, self._max_payload_bytes)
        return [f"{self.location}: {risk}" for risk in found]

    # What `BaseSqlDriver` needs.

    def store_on(self, execute: Execute) -> MysqlStore:
        return MysqlStore(execute)

    def own_store_on(self, execute: Execute) -> MysqlStore:
        return self.store_on(execute).keeping_counts_back()

    def commit_store(self, cursor: Any, store: MysqlStore) -> None:
        if write := store.last_write():
            self._commit(cursor, f"{write[0]}; {_COMMIT}", write[1])
        else:
            super().commit_store(cursor, store)

    def check_schema(self) -> None:
        self._schema.check()

    def recheck_schema(self) -> None:
        self._schema.recheck()

    def begin(self, cursor: Any, exclusive: bool) -> float:
        begin = _EXCLUSIVE if exclusive else self._shared
        return float(self.send(cursor, self._silent + begin)[0][0])

    def begin_independent(self, cursor: Any) -> float:
        return float(self.send(cursor, self._silent + _INDEPENDENT)[0][0])

    def send(self, cursor: Any, text: str, params: Any = None) -> list[Any]:
        """Execute one or more statements, and return the rows of the last."""
        if params:
            text %= tuple(
                [literal(v) if isinstance(v, str) else escape_item(v, "utf8mb4") for v in params]
            )
        data = (_COMMIT if text == "COMMIT" else text).encode()
        # The server would drop the connection, which looks like an outage and is tried for ever.
        most = cursor.connection.max_packet
        if len(data) >= most - 1:
            raise pymysql.DataError(
                errors.PACKET_TOO_LARGE,
                f"a statement of {len(data):,} bytes does not fit max_allowed_packet, {most:,}",
            )
        cursor.execute(data)
        rows = cursor.fetchall()  # mysqlclient drops them as it looks for a next set.
        while cursor.nextset():
            rows = cursor.fetchall()
        return list(rows)

    def is_same_database(self, connection: DbapiConnection) -> bool:
        return connection.vendor == "mysql"  # `borrowed_store` asks the server.

    @contextlib.contextmanager
    def borrowed_store(self, execute: Execute) -> Iterator[MysqlStore]:
        self.check_schema()  # On our own connection, since CREATE TABLE would commit the caller's.
        with self._sessions.borrow(execute) as session, all_or_nothing(execute):
            store = MysqlStore(session.execute, None if session.reads_are_current else self._read)
            store.set_clock(session.now)
            yield store

    def translate(self, error: BaseException) -> DatabaseError:
        return errors.translate(error, self.location, self._password)

    def is_disconnect(self, error: BaseException) -> bool:
        return errors.is_disconnect(error)

    def _connect(self) -> Any:
        connection = self._connector.connect()
        self._errors = tuple({*self._errors, *self._connector.errors})
        return connection

    def _read(self, text: str, params: tuple[Any, ...]) -> list[Any]:
        self.check_schema()
        return self._execute_unchecked(text, params)

    def _transaction_unchecked(self) -> contextlib.AbstractContextManager[MysqlStore]:
        return self._own_transaction(lambda cursor: self.begin(cursor, False))

"""The `Driver` protocol on the tables and statements that SQLite and PostgreSQL share."""

import abc
import contextlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from queuety_core import (
    NO_CAPS,
    PAUSED,
    AttemptRow,
    Caps,
    Cell,
    Claim,
    ConfigError,
    Conflict,
    Driver,
    JobRow,
    NewJob,
    Settings,
)
from queuety_sql.base_driver import BaseSqlDriver
from queuety_sql.batches import Batch, fit_one_statement
from queuety_sql.claims import Claimer
from queuety_sql.migrations import SCHEMA_VERSION, VERSION_DURING_COPY, script
from queuety_sql.schema import Schema
from queuety_sql.statements import Execute, Statements
from queuety_sql.store import SqlStore


def parse_url(url: str) -> sa.URL:
    try:
        return sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        # The cause is left out, since it may quote a password.
        raise ConfigError(
            "The database URL is not valid. Its form is scheme://user:password@host:port/database, "
            "with @ : / ? # and % in the password written as %40 %3A %2F %3F %23 and %25."
        ) from None


class SqlDriver(BaseSqlDriver[SqlStore], SqlStore, Driver):
    """A base for a database that has `RETURNING`, `ON CONFLICT` and partial indexes."""

    def __init__(
        self, engine: sa.Engine, sql: Statements, settings: Settings, *, row_locks: bool
    ) -> None:
        BaseSqlDriver.__init__(self, engine)
        SqlStore.__init__(self, sql, self._execute_alone, row_locks=row_locks)
        self._schema = Schema(
            self,
            self.store_on(self._execute_unchecked),
            lambda: self._own_transaction(self.begin_independent),
            may_change=settings.migrate,
            command=settings.source.migrate_command if settings.source else "queuety migrate",
            settings=settings,
        )
        self._claimer = Claimer(self, self._atomically, self._schema.ungrouped_index)

    # What a database's driver supplies.

    @abc.abstractmethod
    def has_version_table(self, execute: Execute) -> bool: ...

    @abc.abstractmethod
    def check_schema_within(self, execute: Execute) -> None:
        """Check, create or upgrade the schema, when the caller's transaction is already open."""

    @abc.abstractmethod
    def skip_ids(self, execute: Execute, last_id: int) -> None:
        """Move the jobs' counter forward, so that the next id is above `last_id`."""

    def column_names(self, execute: Execute) -> set[str]:
        """Return the names of our tables' columns. Only a dialect without guards needs them."""
        return set()

    def before_migrating(self, execute: Execute) -> None:
        """Keep other migrations out until this transaction ends."""

    def send_with_commit(
        self, cursor: Any, statement: sa.Executable, params: dict[str, Any]
    ) -> None:
        """Execute a transaction's last write, now or in the round trip of its `COMMIT`."""
        self._execute_on(cursor, statement, params)

    # The protocol.

    def now(self) -> float:
        return float(self.execute(self.sql.for_now(), {})[0][0])

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        if not jobs:
            return []
        if len(jobs) > 1 and not self._is_one_insert(jobs):
            return self._atomically(lambda store: store.insert(jobs), self.begin_independent)
        ids = super().insert(jobs)
        self.announce({job.queue for job in jobs})
        return ids

    def claim(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps = NO_CAPS
    ) -> list[Claim]:
        return self._claimer.claim(queue, limit, token, worker, lease, caps)

    def ready_queues(self) -> list[str]:
        return [name for (name,) in self.run(self.sql.for_ready_queues(), paused=PAUSED)]

    def write_cells_if_claimed(
        self, writes: Sequence[tuple[Claim, Sequence[Cell], str | None]]
    ) -> Collection[int] | None:
        (claim, cells, options), *others = writes
        if others or options:
            return None
        (layout, params), *more = Batch.of(Cell._fields, cells).parts(self.sql.encoding)
        if more:
            return None
        params |= {"p_id": claim.id, "p_token": claim.token}
        statement = self.sql.for_write_cells_if_claimed(layout)
        return [claim.id] if self.execute(statement, params) else ()

    def migrate(self) -> int:
        self._schema.migrate()
        return SCHEMA_VERSION

    def recount(self) -> None:
        self._atomically(self._schema.recount, self.begin_independent)

    def schema_sql(self, since: int) -> list[str]:
        columns = self.column_names(self._execute_unchecked) if since else set()
        return [self._compile(step)[0].strip() for step in script(self.sql, since, columns)]

    def begin_copy(self) -> None:
        """The mark is the schema's version, which every process reads anyway."""
        self._schema.allow_unfinished_copy()
        self.migrate()
        self.run(self.sql.for_set_version(), version=VERSION_DURING_COPY)

    def insert_copies(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow]) -> None:
        def insert(store: SqlStore) -> None:
            if rows:
                store.run_batch(self.sql.for_insert_copies, Batch.of(JobRow._fields, rows))
                store.note_change(rows[0].id, reached=((row.queue, row.status) for row in rows))
            store.update([], [], attempts)

        self._atomically(insert)

    def finish_copy(self, last_id: int) -> None:
        if last_id > self.last_id():
            self._atomically(lambda store: self.skip_ids(store.execute, last_id))
        self.migrate()  # Builds the index that groups need, if any were copied.
        self.run(self.sql.for_set_version(), version=SCHEMA_VERSION)
        self._schema.refuse_unfinished_copy()

    def mark_moved(self, target: str | None) -> None:
        self._schema.mark_moved(target)

    def close(self) -> None:
        super().close()
        self._schema.refuse_unfinished_copy()

    # The store and its schema.

    def store_on(self, execute: Execute) -> SqlStore:
        return SqlStore(self.sql, execute, row_locks=self._row_locks)

    def own_store_on(self, execute: Execute) -> SqlStore:
        return self.store_on(execute).keeping_counts_back()

    def commit_store(self, cursor: Any, store: SqlStore) -> None:
        if write := store.last_write():
            self.send_with_commit(cursor, *write)
        super().commit_store(cursor, store)

    @contextlib.contextmanager
    def borrowed_store(self, execute: Execute) -> Iterator[SqlStore]:
        self.check_schema_within(execute)
        yield self.store_on(execute)

    def check_schema(self) -> None:
        self._schema.check()

    def recheck_schema(self) -> None:
        self._schema.recheck()

    # Inside.

    def _is_one_insert(self, jobs: Sequence[NewJob]) -> bool:
        """Such jobs need no transaction, which saves two round trips of three."""
        returns_ids = self.sql.for_last_id() is None
        return returns_ids and fit_one_statement(jobs) and all(j.unique_key is None for j in jobs)

    def _execute_alone(self, statement: sa.Executable, params: dict[str, Any]) -> list[Any]:
        self._schema.check()
        try:
            if not statement.is_dml:
                return self._execute_unchecked(statement, params)
            text, defaults = self._compile(statement)
            with self.writing() as cursor:
                return self._commit(cursor, text, defaults | params)
        except Conflict:
            # A lone statement runs at the server's default isolation level, which may be strict.
            # Our transactions choose their own.
            return self._atomically(
                lambda store: store.execute(statement, params), self.begin_independent
            )

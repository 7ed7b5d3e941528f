"""The `Driver` protocol on the tables and statements that SQLite and PostgreSQL share."""

import abc
import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from queuety_core import (
    Cell,
    ConfigError,
    Conflict,
    NewJob,
    Settings,
)
from queuety_sql.base_driver import BaseSqlDriver
from queuety_sql.batches import as_json
from queuety_sql.migrations import SCHEMA_VERSION, script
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


class SqlDriver(BaseSqlDriver[SqlStore], SqlStore):
    """A base for a database that has `RETURNING`, `ON CONFLICT` and partial indexes."""

    def __init__(
        self, engine: sa.Engine, sql: Statements, settings: Settings, *, row_locks: bool
    ) -> None:
        command = settings.source.migrate_command if settings.source else "queuety migrate"
        schema = Schema(
            self,
            sql,
            self._execute_unchecked,
            self._migration,
            may_create=settings.migrate,
            command=command,
        )
        BaseSqlDriver.__init__(self, engine)
        SqlStore.__init__(self, sql, self._execute_alone, schema, row_locks=row_locks)
        self._may_create = settings.migrate

    # What a database's driver supplies.

    @abc.abstractmethod
    def has_version_table(self, execute: Execute) -> bool: ...

    def before_migrating(self, execute: Execute) -> None:
        """Keep other migrations out until this transaction ends."""

    # The protocol.

    def now(self) -> float:
        return float(self._execute(self._sql.for_now(), {})[0][0])

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        if not jobs:
            return []
        if len(jobs) > 1:
            return self._atomically(lambda store: store.insert(jobs), self.begin_independent)
        ids = super().insert(jobs)
        self.announce()
        return ids

    def write_cells_if_claimed(self, id: int, token: int, cells: Sequence[Cell]) -> bool:
        rows = as_json([cell[:] for cell in cells])
        return bool(
            self._run(self._sql.for_write_cells_if_claimed(), id=id, token=token, rows=rows)
        )

    def migrate(self) -> int:
        self._stored_schema.migrate()
        return SCHEMA_VERSION

    def schema_sql(self, since: int) -> list[str]:
        return [self._compile(step)[0].strip() for step in script(self._sql, since)]

    # The store and its schema.

    def store_on(self, execute: Execute) -> SqlStore:
        return SqlStore(self._sql, execute, self._stored_schema, row_locks=self._row_locks)

    @contextlib.contextmanager
    def borrowed_store(self, execute: Execute) -> Iterator[SqlStore]:
        self.check_schema_within(execute)
        yield self.store_on(execute)

    def check_schema(self) -> None:
        self._stored_schema.check()

    def check_schema_within(self, execute: Execute) -> None:
        """Check or create the schema, when the caller's transaction is already open."""
        if not self._stored_schema.exists_within(execute):
            self._stored_schema.check()

    def create_schema_within(self, execute: Execute) -> None:
        """Check the schema through the caller's transaction, and create a missing one in it."""
        self._stored_schema.create_within(execute)

    # Inside.

    @contextlib.contextmanager
    def _migration(self) -> Iterator[Execute]:
        with self._own_transaction(self.begin_independent) as store:
            yield store._execute

    def _execute_alone(self, statement: sa.Executable, params: dict[str, Any]) -> list[Any]:
        self._stored_schema.check()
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
                lambda store: store._execute(statement, params), self.begin_independent
            )

"""PostgreSQL through psycopg 3. Nothing depends on session state, so a pooler may sit between."""

import contextlib
import functools
import logging
import random
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from queuety_core import (
    Cell,
    Claim,
    Conflict,
    DatabaseError,
    DatabaseUnavailable,
    Listener,
    Opened,
    Settings,
    Store,
)
from queuety_dbapi import DbapiConnection
from queuety_postgres import claimed_cells, errors, risks, round_trips
from queuety_postgres.connections import Connector
from queuety_postgres.identity import IDENTITY, Identity
from queuety_postgres.listener import NotifyListener
from queuety_postgres.news import Announcements, notify
from queuety_postgres.statements import PostgresStatements
from queuety_postgres.urls import read_url
from queuety_sql import STATEMENT_BYTES, Execute, Layout, SqlDriver, silence_seconds

log = logging.getLogger("queuety")

_EXCLUSIVE_WAITS_MS = (100, 100, 200, 100, 100, 1000)
"""How long successive tries queue for the exclusive lock. All other transactions wait behind such
a try, so most are short. The long one gets through when the others are steadily slow."""
_EXCLUSIVE_SECONDS = 60
_MIGRATION_LOCK_SECONDS = 60
_HOLDS = Layout(short=("token", "holds", "reserved"))

_HAS_TABLE = sa.text(
    "SELECT 1 FROM pg_catalog.pg_tables WHERE tablename = 'queuety_schema' AND schemaname = "
    "ANY(CASE WHEN :schema = '' THEN current_schemas(false) ELSE ARRAY[CAST(:schema AS name)] END)"
).bindparams(schema="")
_HAS_SCHEMA = sa.text("SELECT 1 FROM pg_namespace WHERE nspname = :schema").bindparams(schema="")
_JOB_IDS = "pg_get_serial_sequence(:jobs, 'id')"
_LAST_ID = sa.text(f"SELECT coalesce(pg_sequence_last_value({_JOB_IDS}), 0)").bindparams(jobs="")
_SET_LAST_ID = sa.text(f"SELECT setval({_JOB_IDS}, :id)").bindparams(
    sa.bindparam("id", 0, sa.BigInteger), jobs=""
)
_HAS_OWN_SEARCH_PATH = sa.text(
    "SELECT 1 FROM pg_settings WHERE name = 'search_path' AND source IN ('session', 'client')"
)


class PostgresDriver(SqlDriver):
    """Keeps jobs in PostgreSQL.

    Each transaction that changes stored jobs shares one advisory lock, which an exclusive
    transaction takes for itself.
    """

    def __init__(self, url: str, settings: Settings) -> None:
        options, parsed = settings.section("postgres"), read_url(url)
        self.location = parsed.location
        self._namespace: str = options.schema_name or ""
        self._secrets = parsed.secrets
        self._accepts_loss: bool = options.accept_loss
        self._channel = f"queuety_{self._namespace}".rstrip("_") if options.notify else None
        self._lock_key = zlib.crc32(f"queuety {self._namespace}".encode())
        self._begin = round_trips.BEGIN.format(silence_seconds(settings))
        self._begin_shared = (
            f"{self._begin}SELECT pg_advisory_xact_lock_shared({self._lock_key}), "
            f"set_config('lock_timeout', '{500 * silence_seconds(settings)}', true);"
        )
        self._try_migration_lock = sa.text(
            f"SELECT pg_try_advisory_xact_lock({self._lock_key + 2**32})"
        )
        self._announcements = Announcements(self._channel or "")
        self._exclusive_tries = 0
        self._identity = Identity(
            parsed.options, lambda: self._execute_unchecked(IDENTITY, {})[0][0]
        )
        self._connector = Connector(url, parsed, settings)
        engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=self._connector.connect,
            pool_size=options.pool_size,
            max_overflow=0,
            pool_timeout=30,
            pool_use_lifo=True,
            pool_reset_on_return=None,
            use_native_hstore=False,
        )
        sa.event.listen(engine, "checkout", self._connector.on_checkout)
        super().__init__(engine, PostgresStatements(options.schema_name), settings, row_locks=True)

    def listen(self) -> Listener:
        connect, own = self._connector.connect, self._announcements
        return NotifyListener(connect, self._channel, own, self.translate)

    def announce(self, queues: Collection[str] = ()) -> None:
        """Notify after the commit, and seldom: a NOTIFY inside it would serialise all commits."""
        if self._channel and (statement := self._announcements.statement_for(queues)):
            # If this fails, the job is stored all the same, and polling will find it.
            with contextlib.suppress(DatabaseError), self.writing() as cursor:
                self._announcements.note_sender(cursor.connection.backend)
                self._guarded(self.send, cursor, statement)

    def announce_on_commit(self, connection: DbapiConnection, queues: Collection[str]) -> None:
        # PostgreSQL cannot prepare a transaction that has notified. Polling finds those jobs.
        if self._channel and not connection.is_two_phase():
            connection.execute(notify(self._channel, queues))

    def send(self, cursor: Any, text: str, params: Mapping[str, Any] | None = None) -> list[Any]:
        if unsent := cursor.connection.unsent:
            cursor.connection.unsent = ""
            if text == "COMMIT":
                text = unsent + text
            else:
                cursor.execute(unsent, prepare=False)
        is_one_query = params or (params is not None and text.startswith("SELECT"))
        cursor.execute(text, params, prepare=None if is_one_query else False, binary=bool(params))
        return list(cursor.fetchall()) if cursor.pgresult.nfields else []

    def send_with_commit(
        self, cursor: Any, statement: sa.Executable, params: dict[str, Any]
    ) -> None:
        cursor.connection.unsent += self._with_values(cursor, statement, params)

    def transaction(
        self, *, connection: Any = None, exclusive: bool = False
    ) -> contextlib.AbstractContextManager[Store]:
        if exclusive and connection is None:
            return self._exclusive_transaction()
        return super().transaction(connection=connection)

    @contextlib.contextmanager
    def transaction_locking(
        self, holds: Sequence[Sequence[Any]], keys: Sequence[str]
    ) -> Iterator[Opened]:
        """Jobs stand still for this transaction, so it takes two round trips instead of five."""
        results: list[list[Any]] = []
        cursors: list[Any] = []

        def text_of(statement: sa.Executable, params: Mapping[str, Any]) -> str:
            return self._with_values(cursors[-1], statement, params)

        def begin(cursor: Any) -> float:
            cursors.append(cursor)
            rows = round_trips.as_json({job: rest for job, *rest in holds})
            statements = (
                self._begin_shared
                + text_of(self.sql.for_amend(_HOLDS), {"p_rows": rows})
                + text_of(self.sql.for_read_cells(True), {"p_keys": round_trips.as_json(keys)})
            )
            return round_trips.begin(cursor, statements, results)

        def keep_back(statement: sa.Executable, params: dict[str, Any]) -> list[Any]:
            cursors[-1].connection.unsent += text_of(statement, params)
            return []

        self.check_schema()
        with self._own_transaction(begin) as store:
            store.send_cells = keep_back
            *_, claimed, cells = results
            found = [Cell._make(row) for row in cells if row[1] is not None]
            yield Opened(store, {row[0] for row in claimed}, found)

    def write_cells_if_claimed(
        self, writes: Sequence[tuple[Claim, Sequence[Cell], str | None]]
    ) -> Collection[int] | None:
        if (written := super().write_cells_if_claimed(writes)) is not None:
            return written
        if len((params := claimed_cells.parameters(writes))["rows"]) > STATEMENT_BYTES:
            return None
        self.check_schema()
        try:
            with self.writing() as cursor:
                return {job for (job,) in self._commit(cursor, self._write_claimed, params)}
        except DatabaseUnavailable as error:
            is_locked = errors.sqlstate(error.__context__) == errors.LOCK_TIMEOUT
            if is_locked or isinstance(error, Conflict):
                return ()
            raise

    def begin(self, cursor: Any, exclusive: bool) -> float:
        if not exclusive:
            return round_trips.begin(cursor, self._begin_shared)
        wait = _EXCLUSIVE_WAITS_MS[self._exclusive_tries % len(_EXCLUSIVE_WAITS_MS)]
        self._exclusive_tries += 1
        now = round_trips.begin(
            cursor,
            f"{self._begin}SET LOCAL lock_timeout = {wait};"
            f"SELECT pg_advisory_xact_lock({self._lock_key});"
            f"SET LOCAL lock_timeout = {_EXCLUSIVE_WAITS_MS[0]};",
        )
        self._exclusive_tries = 0
        return now

    def begin_independent(self, cursor: Any) -> float:
        return round_trips.begin(cursor, self._begin)

    def is_same_database(self, connection: DbapiConnection) -> bool:
        return connection.vendor == "postgresql" and self._identity.matches(connection)

    def check_schema_within(self, execute: Execute) -> None:
        """Change the schema through our own connection, so that others can use it at once.

        If a pooler has none to spare, use the caller's, unless that would put tables elsewhere.
        """
        if self._schema.is_usable_within(execute, unlock=True):
            return
        if self._connector.can_connect() or (
            not self._namespace and execute(_HAS_OWN_SEARCH_PATH, {})
        ):
            self._schema.check()
        else:
            self._schema.check_within(execute, may_upgrade=False)  # It would lock the tables.

    def has_version_table(self, execute: Execute) -> bool:
        return bool(execute(_HAS_TABLE, {"schema": self._namespace}))

    def last_id(self) -> int:
        return int(self.execute(_LAST_ID, {"jobs": self._jobs_table()})[0][0])

    def skip_ids(self, execute: Execute, last_id: int) -> None:
        execute(_SET_LAST_ID, {"jobs": self._jobs_table(), "id": last_id})

    def before_migrating(self, execute: Execute) -> None:
        # Poll, since a statement that blocks on the lock would deadlock with a migration that
        # builds an index concurrently: that waits for all running statements.
        began, has_logged = time.monotonic(), False
        while not execute(self._try_migration_lock, {})[0][0]:
            waited = time.monotonic() - began
            if waited > _MIGRATION_LOCK_SECONDS:
                raise DatabaseUnavailable(
                    f"{self.location}: another migration has been running for {waited:.0f} s."
                )
            if waited > 2 and not has_logged:
                has_logged = True
                log.warning("%s: waiting for another migration to end.", self.location)
            time.sleep(0.05)
        if self._namespace and not execute(_HAS_SCHEMA, {"schema": self._namespace}):
            execute(sa.schema.CreateSchema(self._namespace), {})

    def schema_sql(self, since: int) -> list[str]:
        steps = super().schema_sql(since)
        if self._namespace and not since:
            steps.insert(0, f'CREATE SCHEMA IF NOT EXISTS "{self._namespace}"')
        return steps

    def risks(self) -> list[str]:
        found = risks.risks(self._execute_unchecked, self._jobs_table())
        return [f"{self.location}: {risk}" for risk in found]

    def translate(self, error: BaseException) -> DatabaseError:
        return errors.translate(error, self.location, self._secrets)

    def is_disconnect(self, error: BaseException) -> bool:
        return errors.is_disconnect(error)

    def _commit(self, cursor: Any, text: str, params: dict[str, Any] | None = None) -> list[Any]:
        """Wait for the disk whatever the default. A pooler would lose a session's setting."""
        if self._accepts_loss or not cursor.connection.commits_early:
            return super()._commit(cursor, text, params)
        rows = []
        if text != "COMMIT":
            self._guarded(self.begin_independent, cursor)
            rows = self._guarded(self.send, cursor, text, params)
        cursor.connection.unsent += "SET LOCAL synchronous_commit = on;"
        super()._commit(cursor, "COMMIT")
        return rows

    def _with_values(self, cursor: Any, statement: sa.Executable, params: Mapping[str, Any]) -> str:
        text, defaults = self._compile(statement)
        return round_trips.with_values(cursor, text, {**defaults, **params})

    @functools.cached_property
    def _write_claimed(self) -> str:
        cells = self.engine.dialect.identifier_preparer.format_table(self.sql.tables.cells)
        return claimed_cells.STATEMENT.format(jobs=self._jobs_table(), cells=cells)

    def _jobs_table(self) -> str:
        return self.engine.dialect.identifier_preparer.format_table(self.sql.tables.jobs)

    @contextlib.contextmanager
    def _own_transaction(self, begin: Callable[[Any], float | None]) -> Iterator[Any]:
        """One that has waited its time for a lock can begin again. A migration must not."""
        try:
            with super()._own_transaction(begin) as store:
                yield store
        except DatabaseUnavailable as error:
            is_locked = errors.sqlstate(error.__context__) == errors.LOCK_TIMEOUT
            if not is_locked or begin == self.begin_independent:
                raise
            raise Conflict(
                f"{self.location}: another transaction is still open, and holds a lock that "
                "this change needs. Try again once it has ended."
            ) from None

    @contextlib.contextmanager
    def _exclusive_transaction(self) -> Iterator[Store]:
        """Wait between tries and not in the lock's queue, where all others would wait behind us."""
        began, pause, has_logged = time.monotonic(), 0.05, False
        while True:
            has_begun = False
            try:
                with super().transaction(exclusive=True) as store:
                    has_begun = True
                    yield store
                return
            except Conflict:
                waited = time.monotonic() - began
                if has_begun or waited > _EXCLUSIVE_SECONDS:  # Only its caller can repeat a block.
                    raise
            if waited > 5 and not has_logged:
                has_logged = True
                log.warning("%s: waiting for another transaction to end.", self.location)
            time.sleep(random.uniform(0.5, 1) * (pause := min(2 * pause, 2)))

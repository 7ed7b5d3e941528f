"""Checks, creates and upgrades one database's schema."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Literal, TypeAlias

import sqlalchemy as sa

import queuety_upgrade
from queuety_core import (
    Conflict,
    DatabaseError,
    DatabaseUnavailable,
    QueueMoved,
    SchemaError,
    Settings,
    UnfinishedCopy,
)
from queuety_sql import migrations, moving
from queuety_sql.errors import NotAllowed
from queuety_sql.indexes import Database, IndexBuilder, IndexOnDemand
from queuety_sql.migrations import SCHEMA_VERSION, VERSION_DURING_COPY
from queuety_sql.statements import Execute
from queuety_sql.store import SqlStore

log = logging.getLogger("queuety")

Transaction: TypeAlias = Callable[[], AbstractContextManager[SqlStore]]
State: TypeAlias = Literal["empty", "old", "unconverted", "usable"]

_CHECK_SECONDS = 90
"""How long a thread waits for another thread's check. That may itself wait for a migration."""
_UPGRADE_SECONDS = 30
"""How long a migration is tried again while open transactions keep it from the tables."""
_LOCK_MILLISECONDS = 1500
"""How long each try waits, with all other use of the table behind it. A vacuum yields after 1 s."""

_SAVEPOINT = sa.text("SAVEPOINT queuety_schema")
_ROLL_BACK = sa.text("ROLLBACK TO SAVEPOINT queuety_schema")
_RELEASE = sa.text("RELEASE SAVEPOINT queuety_schema")


class Schema:
    """What a driver knows of its schema. `store` and `transaction` skip the check of it."""

    def __init__(
        self,
        database: Database,
        store: SqlStore,
        transaction: Transaction,
        *,
        may_change: bool,
        command: str,
        settings: Settings,
    ) -> None:
        self._settings = settings
        self._database = database
        self._sql = sql = store.sql
        self._execute = store.execute
        self._transaction = transaction
        self._may_change = may_change
        self._command = command
        self._lock = threading.Lock()
        self._is_usable = False
        self._may_be_uncommitted = False
        self._is_copying = False
        refusal = (
            "Groups are in use, and claims will slow down as their backlogs grow. "
            f'Run "{command}" to build the index that prevents it.'
        )
        self.ungrouped_index = IndexOnDemand(
            lambda: sql.tables.ungrouped,
            IndexBuilder(database, store, transaction),
            None if may_change else refusal,
        )

    def check(self) -> None:
        """Make sure that the tables exist, and are up to date."""
        if self._is_usable:
            return
        if not self._lock.acquire(timeout=_CHECK_SECONDS):
            raise DatabaseUnavailable(
                f"Another thread has been checking or upgrading the schema of "
                f"{self._database.location} for {_CHECK_SECONDS} s."
            )
        try:
            if not self._is_usable and (state := self._state(self._execute)) != "usable":
                self._require_permission(state)
                self._make_usable(state, self._transaction)
            self._is_usable = True
        finally:
            self._lock.release()

    def is_usable_within(self, execute: Execute, *, unlock: bool = False) -> bool:
        """Look through a caller's transaction. An upgrade on another connection needs `unlock`."""
        if self._is_usable:
            return True
        with _savepoint(execute) if unlock else contextlib.nullcontext():
            is_usable = self._state(execute) == "usable"
            if unlock:
                execute(_ROLL_BACK, {})  # The one way to give up a read's locks.
        if is_usable and not self._may_be_uncommitted:
            self._is_usable = True
        return is_usable

    def check_within(self, execute: Execute, *, may_upgrade: bool = True) -> None:
        """Do as `check` does in a caller's transaction, which may yet roll the changes back."""
        if self.is_usable_within(execute):
            return
        self._require_permission(state := self._state(execute))
        if state != "empty" and not may_upgrade:
            raise self._refusal(state)

        @contextlib.contextmanager
        def transaction() -> Iterator[SqlStore]:
            with _savepoint(execute):
                yield self._database.store_on(execute)

        self._may_be_uncommitted = True
        try:
            self._make_usable(self._change_tables(transaction), transaction)
        except DatabaseUnavailable:
            if state == "empty":
                raise
            # SQLite drops no index while the caller is reading from a cursor.
            raise self._refusal(state) from None

    def migrate(self) -> None:
        self._make_usable(self._state(self._execute), self._transaction)
        self._is_usable = True
        if self._execute(self._sql.turns.for_any_group(), {})[0][0]:
            self.ungrouped_index.build()

    def recount(self, store: SqlStore) -> None:
        store.correct_counts(lambda: self._database.before_migrating(store.execute))

    def recheck(self) -> None:
        if self._is_usable:
            self._version(self._execute)

    def mark_moved(self, target: str | None) -> None:
        try:
            self._version(self._execute)
        except QueueMoved:
            if target is not None:
                raise
            with self._transaction() as store:
                moving.unmark(store)
        if target is not None:
            self.check()
            with self._transaction() as store:
                for statement in self._sql.lock_timeout(_LOCK_MILLISECONDS):
                    store.run(statement)
                moving.mark(store, target)

    def allow_unfinished_copy(self) -> None:
        self._is_copying = True

    def refuse_unfinished_copy(self) -> None:
        if self._is_copying:
            self._is_copying = self._is_usable = False

    def _make_usable(self, state: State, transaction: Transaction) -> None:
        if state == "empty":
            state = self._change_tables(transaction)
        elif state == "old":
            state = self._upgrade_tables(transaction)
        if state != "usable":
            with transaction() as store:
                self.recount(store)
            queuety_upgrade.convert_data(transaction, self._database.location, self._settings)

    def _upgrade_tables(self, transaction: Transaction) -> State:
        deadline = time.monotonic() + _UPGRADE_SECONDS
        while True:
            try:
                return self._change_tables(transaction)
            except SchemaError:
                raise
            except DatabaseError as error:
                may_pass = isinstance(error, DatabaseUnavailable | Conflict)
                if isinstance(error, NotAllowed) or not may_pass:
                    raise SchemaError(
                        f'{error} The schema was not upgraded. Run "{self._command}" as the owner '
                        "of the tables."
                    ) from None
                if time.monotonic() > deadline:
                    raise DatabaseUnavailable(
                        f"{error} The schema was not upgraded. End any transaction that has "
                        f'used Queuety\'s tables, and run "{self._command}".'
                    ) from None
                log.warning("%s The upgrade of the schema keeps trying.", error)
                time.sleep(0.5)

    def _change_tables(self, transaction: Transaction) -> State:
        """Create or upgrade them in one transaction, unless another process was first."""
        with transaction() as store:
            execute = store.execute
            self._database.before_migrating(execute)
            steps, columns = list[sa.Executable](), set[str]()
            if 0 < (version := self._version(execute)) < SCHEMA_VERSION:
                steps += self._sql.lock_timeout(_LOCK_MILLISECONDS)
                columns = self._database.column_names(execute)
                migrations.refuse_old_workers(store, self._database.location)
            for statement in steps + migrations.script(self._sql, version, columns):
                execute(statement, {})
            return self._state(execute)

    def _require_permission(self, state: State) -> None:
        if not self._may_change:
            raise self._refusal(state)

    def _refusal(self, state: State) -> SchemaError:
        problem = {
            "empty": "has no Queuety tables",
            "old": "has the schema of an earlier release of Queuety",
            "unconverted": "has an unfinished upgrade of its schema",
        }[state]
        return SchemaError(f'{self._database.location} {problem}. Run "{self._command}".')

    def _state(self, execute: Execute) -> State:
        if (version := self._version(execute)) < SCHEMA_VERSION:
            return "old" if version else "empty"
        is_unfinished = execute(self._sql.for_has_cell(), {"p_key": queuety_upgrade.UNFINISHED})
        return "unconverted" if is_unfinished else "usable"

    def _version(self, execute: Execute) -> int:
        """Return 0 for a database without tables, and raise for one that we cannot use."""
        has_table, location = self._database.has_version_table(execute), self._database.location
        rows = execute(self._sql.for_version(), {}) if has_table else []
        version: int = rows[0][0] if rows else 0
        migrations.refuse_old_copy(version, location)
        if version == moving.VERSION_ONCE_MOVED:
            raise QueueMoved.at(location, moving.target_of(self._database.store_on(execute)))
        if version == VERSION_DURING_COPY:
            if not self._is_copying:
                raise UnfinishedCopy.at(location)
        elif version > SCHEMA_VERSION:
            raise SchemaError(
                f"{location} has schema version {version}, but this Queuety "
                f"knows versions up to {SCHEMA_VERSION}. Upgrade Queuety."
            )
        return version


@contextlib.contextmanager
def _savepoint(execute: Execute) -> Iterator[None]:
    """Undo a block that raises, since the caller may go on and commit."""
    execute(_SAVEPOINT, {})
    try:
        yield
    except BaseException:
        with contextlib.suppress(DatabaseError):
            execute(_ROLL_BACK, {})
            execute(_RELEASE, {})
        raise
    execute(_RELEASE, {})

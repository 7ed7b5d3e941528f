"""Checks, creates and upgrades one database's schema."""

import functools
import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import sqlalchemy as sa

from queuety_core import DatabaseError, DatabaseUnavailable, SchemaError, UnfinishedCopy
from queuety_sql import migrations
from queuety_sql.indexes import Database, IndexBuilder, IndexOnDemand
from queuety_sql.migrations import ADDITIONS, SCHEMA_VERSION, VERSION_DURING_COPY, WITH_GROUP_INDEX
from queuety_sql.statements import Execute, Statements
from queuety_sql.tables import ungrouped_index

log = logging.getLogger("queuety")

_CHECK_SECONDS = 90
"""How long a thread waits for another thread's check. That may itself wait for a migration."""
_UPGRADE_SECONDS = 30
"""How long an addition is tried again while open transactions keep it from its table."""
_RECOUNT_SECONDS = 1


class Stored(NamedTuple):
    """The row of `queuety_schema`. A database without tables has version 0."""

    version: int = 0
    additions: int = 0


class Schema:
    """What a driver knows of its schema. `execute` and `transaction` use its own connections."""

    def __init__(
        self,
        database: Database,
        sql: Statements,
        execute: Execute,
        transaction: Callable[[], AbstractContextManager[Execute]],
        *,
        may_create: bool,
        command: str,
    ) -> None:
        self._database = database
        self._sql = sql
        self._execute = execute
        self._transaction = transaction
        self._may_create = may_create
        self._command = command
        self._lock = threading.Lock()
        self._is_usable = False
        self._may_be_uncommitted = False
        self._is_copying = False
        self._additions = 0
        self._counted_at = -math.inf
        self._indexes = IndexBuilder(database, sql, execute, transaction)

    @functools.cached_property
    def ungrouped_index(self) -> IndexOnDemand:
        refusal = (
            "Groups are in use, and claims will slow down as their backlogs grow. "
            f'Run "{self._command}" to build the index that prevents it.'
        )
        index = ungrouped_index(self._sql.tables.metadata.schema)
        return IndexOnDemand(index, self._indexes, None if self._may_create else refusal)

    def check(self) -> None:
        """Make sure that the tables exist. Missing additions are left to `migrate`."""
        if self._is_usable:
            return
        if not self._lock.acquire(timeout=_CHECK_SECONDS):
            raise DatabaseUnavailable(
                f"Another thread has been checking the schema of {self._database.location} "
                f"for {_CHECK_SECONDS} s."
            )
        try:
            if not self._is_usable and not self._read(self._execute).version:
                self._require_permission()
                self.migrate()
            self._is_usable = True
        finally:
            self._lock.release()

    def exists_within(self, execute: Execute) -> bool:
        """Look for the tables through a caller's transaction."""
        if self._is_usable:
            return True
        exists = bool(self._read(execute).version)
        if exists and not self._may_be_uncommitted:
            self._is_usable = True
        return exists

    def create_within(self, execute: Execute) -> None:
        """Create missing tables in a caller's transaction, which may yet roll them back."""
        if not self.exists_within(execute):
            self._require_permission()
            self._may_be_uncommitted = True
            self._create(execute)

    def migrate(self) -> None:
        stored = self._read(self._execute)
        if not stored.version:
            with self._transaction() as execute:
                self._create(execute)
            stored = self._read(self._execute)
        try:
            for number in range(stored.additions + 1, len(ADDITIONS) + 1):
                self._add_when_free(number)
            if self._has_used_groups():
                self.ungrouped_index.build()
        except DatabaseError as error:
            # Every worker migrates as it starts, and one that may not alter tables must still run.
            log.warning(
                "The schema was not upgraded: %s Jobs still run, but newer features may be "
                'refused. Run "queuety migrate" as the owner of the tables.',
                error,
            )
        self._is_usable, self._counted_at = True, -math.inf

    def additions(self, execute: Execute) -> int:
        """Return the stored count. While some are missing, another process may add them."""
        is_stale = time.monotonic() > self._counted_at + _RECOUNT_SECONDS
        if self._additions < len(ADDITIONS) and is_stale:
            self._additions = self._read(execute).additions
            self._counted_at = time.monotonic()
        return self._additions

    def has(self, addition: int, execute: Execute) -> bool:
        """Whether the addition is there. Unlike `additions`, this trusts no earlier "no"."""
        if self._additions < addition and self._sql.takes_turns:
            self._additions = self._read(execute).additions
        return self._additions >= addition and self._sql.takes_turns

    def allow_unfinished_copy(self) -> None:
        self._is_copying = True

    def refuse_unfinished_copy(self) -> None:
        if self._is_copying:
            self._is_copying = self._is_usable = False

    def _has_used_groups(self) -> bool:
        if not self.has(WITH_GROUP_INDEX, self._execute):
            return False
        return bool(self._execute(self._sql.turns.for_any_group(), {})[0][0])

    def _create(self, execute: Execute) -> None:
        self._database.before_migrating(execute)
        execute(migrations.version_table(self._sql), {})
        if self._read(execute).version:
            return  # Another process was first.
        for statement in migrations.first_tables(self._sql):
            execute(statement, {})
        # A driver's `join` may have made the version table from `Tables`, with its first addition.
        for statement in migrations.additions_after(self._sql, self._read(execute).additions):
            execute(statement, {})
        execute(migrations.set_version(self._sql), {})

    def _add_when_free(self, number: int) -> None:
        deadline, pause = time.monotonic() + _UPGRADE_SECONDS, 0.05
        while True:
            try:
                return self._add(number)
            except DatabaseUnavailable as error:
                if time.monotonic() > deadline:
                    raise
                if pause < 1 <= 2 * pause:
                    log.warning("%s The upgrade of the schema keeps trying.", error)
                time.sleep(pause := min(2 * pause, 1))

    def _add(self, number: int) -> None:
        # While ALTER TABLE waits for its lock, all other use of the table waits behind it.
        steps = [*self._sql.short_lock_timeout()]
        for step in migrations.addition(self._sql, number):
            if isinstance(step, sa.schema.CreateIndex):
                self._indexes.build(step.element)
            else:
                steps.append(step)
        with self._transaction() as execute:
            self._database.before_migrating(execute)
            if self._read(execute).additions < number:
                for statement in steps:
                    execute(statement, {})

    def _require_permission(self) -> None:
        if not self._may_create:
            location = self._database.location
            raise SchemaError(f'{location} has no Queuety tables. Run "{self._command}".')

    def _read(self, execute: Execute) -> Stored:
        has_table = self._database.has_version_table(execute)
        rows = execute(self._sql.for_version_row(), {}) if has_table else []
        stored = Stored(*rows[0][: len(Stored._fields)]) if rows else Stored()
        if stored.version == VERSION_DURING_COPY:
            if not self._is_copying:
                raise UnfinishedCopy.at(self._database.location)
        elif stored.version > SCHEMA_VERSION:
            raise SchemaError(
                f"{self._database.location} has schema version {stored.version}, but this Queuety "
                f"knows versions up to {SCHEMA_VERSION}. Upgrade Queuety."
            )
        return stored

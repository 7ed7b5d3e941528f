"""Checks, creates and upgrades one database's tables."""

import json
import logging
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from queuety_core import (
    Cell,
    Conflict,
    DatabaseError,
    DatabaseUnavailable,
    QueueMoved,
    SchemaError,
    Settings,
    UnfinishedCopy,
)
from queuety_mysql import moving, risks
from queuety_mysql.migrations import ALTERATIONS, LAST_STEPS, Alteration
from queuety_mysql.sql import NOW, Execute
from queuety_mysql.store import MysqlStore
from queuety_mysql.tables import DURING_COPY, FIRST_ROW, TABLES, VERSION
from queuety_upgrade import UNFINISHED, WORKERS

log = logging.getLogger("queuety")

_ALTER_SECONDS = 60
_HAS_TABLE = (
    "SELECT 1 FROM information_schema.tables "
    "WHERE table_schema = DATABASE() AND table_name = 'queuety_schema'"
)


def statements_since(version: int) -> list[str]:
    if not version:
        return [*TABLES, FIRST_ROW]
    return [*(each.statement for each in ALTERATIONS), *LAST_STEPS] if version < VERSION else []


class Schema:
    """What a driver knows of its tables. `execute` may safely repeat any statement.

    Neither it nor `transaction` checks the schema.
    """

    def __init__(
        self,
        execute: Execute,
        transaction: Callable[[], AbstractContextManager[MysqlStore]],
        location: str,
        settings: Settings,
    ) -> None:
        self._transaction = transaction
        self._execute = execute
        self._location = location
        self._settings = settings
        self._may_migrate = settings.migrate
        self._accepts_loss: bool = settings.section("mysql").accept_loss
        self._command = settings.source.migrate_command if settings.source else "queuety migrate"
        self._is_usable = self._is_copying = False

    def check(self) -> None:
        if not self._is_usable:
            self._prepare(self._may_migrate)

    def migrate(self) -> None:
        self._prepare(True)

    def last_id(self) -> int:
        """`information_schema` would be easier to read, but MySQL caches its answers for a day."""
        ((_, definition),) = self._execute("SHOW CREATE TABLE queuety_jobs", ())
        found = re.search(r"\bAUTO_INCREMENT=(\d+)", definition)
        return int(found[1]) - 1 if found else 0

    def begin_copy(self) -> None:
        self._is_copying = True
        self.migrate()
        self._execute("UPDATE queuety_schema SET version = %s", (DURING_COPY + VERSION,))

    def finish_copy(self) -> None:
        self._execute("UPDATE queuety_schema SET version = %s", (VERSION,))
        self.leave_copy()

    def leave_copy(self) -> None:
        if self._is_copying:
            self._is_copying = self._is_usable = False

    def recheck(self) -> None:
        if self._is_usable:
            self._version()

    def mark_moved(self, target: str) -> None:
        """Each statement commits by itself. The version is first to be set, and last to go."""
        self._version()
        cell = "REPLACE INTO queuety_cells (cell_key, content) VALUES (%s, %s)"
        self._execute(cell, (moving.TARGET, json.dumps(target)))
        self._execute("UPDATE queuety_schema SET version = %s", (moving.ONCE_MOVED + VERSION,))
        for alteration in moving.CLOSING:
            self._alter(alteration)

    def unmark_moved(self) -> None:
        try:
            self._version()
        except QueueMoved:
            for alteration in moving.OPENING:
                self._alter(alteration)
            self._execute("UPDATE queuety_schema SET version = %s", (VERSION,))
            self._execute("DELETE FROM queuety_cells WHERE cell_key = %s", (moving.TARGET,))

    def _prepare(self, may_migrate: bool) -> None:
        version = self._version()
        if not self._accepts_loss:
            risks.refuse_loss(self._execute, self._location)
        if not version and not may_migrate:
            raise SchemaError(f'{self._location} has no Queuety tables. Run "{self._command}".')
        if not may_migrate and (version < VERSION or self._is_unfinished()):
            raise SchemaError(
                f"{self._location} holds the data of an older Queuety. "
                f'Run "{self._command}" to upgrade it.'
            )
        if version < VERSION:
            self._change_tables(version)
        if may_migrate and self._is_unfinished():
            from queuety_upgrade import convert_data

            with self._transaction() as store:
                store.recount_within()
            convert_data(self._transaction, self._location, self._settings)
        self._is_usable = True

    def _change_tables(self, version: int) -> None:
        if version:
            self._refuse_old_workers()
        for statement in () if version else TABLES:
            self._execute(statement, ())
        # Even without a version, since an older Queuety may have died while it made the tables.
        for alteration in ALTERATIONS:
            self._alter(alteration)
        for statement in LAST_STEPS if version else [FIRST_ROW]:
            self._execute(statement, ())
        self._version()  # A copy may have begun meanwhile.

    def _refuse_old_workers(self) -> None:
        from queuety_upgrade import refuse_old_workers

        # The values' column may have either name by now.
        text = "SELECT * FROM queuety_cells WHERE cell_key LIKE %s"
        cells = [Cell(key, value, end) for key, end, value in self._execute(text, (WORKERS + "%",))]
        if self._version() < VERSION:  # Or else another process was quicker, and they may be new.
            refuse_old_workers(cells, self._execute(f"SELECT {NOW}", ())[0][0], self._location)

    def _alter(self, alteration: Alteration) -> None:
        """It waits for open transactions, and all else waits for it. So each try is short."""
        text = f"SET lock_wait_timeout = 3; {alteration.statement}; SET lock_wait_timeout = DEFAULT"
        deadline = time.monotonic() + _ALTER_SECONDS
        while alteration.is_needed(self._execute):
            try:
                self._execute(text, ())
            except Conflict:
                if time.monotonic() > deadline:
                    raise DatabaseUnavailable(
                        f"{self._location} cannot be changed while another transaction uses "
                        f'{alteration.table}. End it, and run "{self._command}".'
                    ) from None
                log.info("%s: the upgrade waits for %s.", self._location, alteration.table)
            except DatabaseError:
                if alteration.is_needed(self._execute):  # Or else another process was quicker.
                    raise

    def _is_unfinished(self) -> bool:
        return bool(self._execute("SELECT 1 FROM queuety_cells WHERE cell_key = %s", (UNFINISHED,)))

    def _version(self) -> int:
        has_table = self._execute(_HAS_TABLE, ())
        rows = self._execute("SELECT version FROM queuety_schema", ()) if has_table else []
        if rows and rows[0][0] == moving.ONCE_MOVED + VERSION:
            # The values' column may have either name.
            cells = self._execute(
                "SELECT * FROM queuety_cells WHERE cell_key = %s", (moving.TARGET,)
            )
            raise QueueMoved.at(self._location, json.loads(cells[0][-1]))
        is_copy, version = divmod(int(rows[0][0]) if rows else 0, DURING_COPY)
        if version > VERSION:
            raise SchemaError(
                f"{self._location} has schema version {version}, but this Queuety knows versions "
                f"up to {VERSION}. Upgrade Queuety."
            )
        if is_copy and version < VERSION:
            raise SchemaError(
                f"{self._location} holds an unfinished copy that an older Queuety began. Finish "
                "it with that version, or drop the queuety_* tables and copy again."
            )
        if is_copy and not self._is_copying:
            raise UnfinishedCopy.at(self._location)
        return version

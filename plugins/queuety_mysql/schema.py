"""Checks and creates one database's tables."""

import re

from queuety_core import SchemaError, Settings, UnfinishedCopy
from queuety_mysql.sql import Execute
from queuety_mysql.tables import CREATION, VERSION, VERSION_DURING_COPY

_HAS_TABLE = (
    "SELECT 1 FROM information_schema.tables "
    "WHERE table_schema = DATABASE() AND table_name = 'queuety_schema'"
)


class Schema:
    """What a driver knows of its tables. `execute` may safely repeat any statement."""

    def __init__(self, execute: Execute, location: str, settings: Settings) -> None:
        self._execute = execute
        self._location = location
        self._may_create = settings.migrate
        self._command = settings.source.migrate_command if settings.source else "queuety migrate"
        self._is_usable = self._is_copying = False

    def check(self) -> None:
        if not self._is_usable:
            self._create(self._may_create)

    def migrate(self) -> None:
        self._create(True)

    def last_id(self) -> int:
        """`information_schema` would be easier to read, but MySQL caches its answers for a day."""
        ((_, definition),) = self._execute("SHOW CREATE TABLE queuety_jobs", ())
        found = re.search(r"\bAUTO_INCREMENT=(\d+)", definition)
        return int(found[1]) - 1 if found else 0

    def begin_copy(self) -> None:
        self._is_copying = True
        self.migrate()
        self._execute("UPDATE queuety_schema SET version = %s", (VERSION_DURING_COPY,))

    def finish_copy(self) -> None:
        self._execute("UPDATE queuety_schema SET version = %s", (VERSION,))
        self.leave_copy()

    def leave_copy(self) -> None:
        if self._is_copying:
            self._is_copying = self._is_usable = False

    def _create(self, is_allowed: bool) -> None:
        if not self._version():
            if not is_allowed:
                raise SchemaError(f'{self._location} has no Queuety tables. Run "{self._command}".')
            for statement in CREATION:
                self._execute(statement, ())
        self._is_usable = True

    def _version(self) -> int:
        has_table = self._execute(_HAS_TABLE, ())
        rows = self._execute("SELECT version FROM queuety_schema", ()) if has_table else []
        version = int(rows[0][0]) if rows else 0
        if version == VERSION_DURING_COPY:
            if not self._is_copying:
                raise UnfinishedCopy.at(self._location)
        elif version > VERSION:
            raise SchemaError(
                f"{self._location} has schema version {version}, but this Queuety knows versions "
                f"up to {VERSION}. Upgrade Queuety."
            )
        return version

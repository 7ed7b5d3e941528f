"""The optional protocol `Copyable`, for SQL databases."""

import abc
import functools
from collections.abc import Sequence

import sqlalchemy as sa

from queuety_core import AttemptRow, JobRow, group_in
from queuety_sql.batches import json_parts
from queuety_sql.dialect import param
from queuety_sql.driver import SqlDriver
from queuety_sql.migrations import SCHEMA_VERSION, VERSION_DURING_COPY
from queuety_sql.statements import Execute
from queuety_sql.store import SqlStore


class CopyableSqlDriver(SqlDriver):
    """A driver that `queuety copy` can fill.

    An unfinished copy is marked by its schema version, which every process reads anyway.
    """

    @abc.abstractmethod
    def read_last_id(self, execute: Execute) -> int:
        """Return the highest id that the jobs' counter has given out, or 0."""

    @abc.abstractmethod
    def skip_ids(self, execute: Execute, last_id: int) -> None:
        """Move the jobs' counter forward, so that the next id is above `last_id`."""

    def last_id(self) -> int:
        return self.read_last_id(self._execute)

    def begin_copy(self) -> None:
        self._stored_schema.allow_unfinished_copy()
        self.migrate()
        self._set_version(VERSION_DURING_COPY)

    def insert_copies(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow]) -> None:
        has_groups = self._has_group_column()
        statement = self._insert_with_groups if has_groups else self._insert_rows(JobRow._fields)
        values = [(*row, group_in(row.meta)) for row in rows]

        def insert(store: SqlStore) -> None:
            for part in json_parts(values):
                store._run(statement, rows=part)
            store.save([], attempts)

        self._atomically(insert)

    def finish_copy(self, last_id: int) -> None:
        if last_id > self.last_id():
            self._atomically(lambda store: self.skip_ids(store._execute, last_id))
        self.migrate()  # Builds the index that groups need, if any were copied.
        self._set_version(SCHEMA_VERSION)
        self._stored_schema.refuse_unfinished_copy()

    def close(self) -> None:
        super().close()
        self._stored_schema.refuse_unfinished_copy()

    def _set_version(self, version: int) -> None:
        statement = sa.update(self._sql.tables.version).values(version=param("version", sa.Integer))
        self._atomically(lambda store: store._run(statement, version=version))

    @functools.cached_property
    def _insert_with_groups(self) -> sa.Executable:
        return self._insert_rows((*JobRow._fields, "group_key"))

    def _insert_rows(self, names: Sequence[str]) -> sa.Executable:
        jobs = self._sql.tables.jobs
        columns = self._sql.rows(param("rows", sa.Text), [jobs.c[name].type for name in names])
        return sa.insert(jobs).from_select(names, sa.select(*columns))

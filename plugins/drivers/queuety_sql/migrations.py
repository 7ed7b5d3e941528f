"""The statements that create the schema, and the numbered migrations that upgrade an older one.

Only this file knows an earlier form of the tables. It changes their structure, and leaves a cell
that has `queuety_upgrade` convert their data.
"""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import DDLCompiler

import queuety_upgrade
from queuety_core import Cell, SchemaError
from queuety_sql.dialect import quoted
from queuety_sql.statements import Statements
from queuety_sql.store import SqlStore

SCHEMA_VERSION = 2
_COPYING = 1_000_000
VERSION_DURING_COPY = _COPYING + SCHEMA_VERSION
"""Marks an unfinished copy. It is so high that every other release refuses the database too."""


class Alter(sa.schema.ExecutableDDLElement):
    """`ALTER TABLE`, for which SQLAlchemy has no construct. The column's definition comes last."""

    def __init__(self, table: sa.Table, change: str, column: sa.Column[Any] | None = None) -> None:
        self.table = table
        self.change = change
        self.column = column


@compiles(Alter)
def _compile_alter(alter: Alter, compiler: DDLCompiler, **_: Any) -> str:
    text = f"ALTER TABLE {compiler.preparer.format_table(alter.table)} {alter.change}"
    if alter.column is None:
        return text
    return f"{text} {compiler.process(sa.schema.CreateColumn(alter.column))}"


def script(sql: Statements, since: int, columns: Collection[str]) -> list[sa.Executable]:
    """Return what a database of version `since` lacks. `columns` names those that it has."""
    if not since:
        return _creation(sql)
    numbers = range(since + 1, SCHEMA_VERSION + 1)
    return [step for number in numbers for step in _MIGRATIONS[number](sql, columns)]


def refuse_old_copy(version: int, location: str) -> None:
    if _COPYING <= version < VERSION_DURING_COPY:
        raise SchemaError(
            f"{location} holds an unfinished copy of a queue, begun by an earlier release of "
            'Queuety. Drop its tables whose names start with "queuety_", and copy again.'
        )


def refuse_old_workers(store: SqlStore, location: str) -> None:
    """Raise while a worker is alive on version 1."""
    columns: list[Any] = [sa.column("key"), sa.column("value"), sa.column("expires_at")]
    cells = sa.table("queuety_cells", *columns, schema=store.sql.tables.metadata.schema)
    first, end = quoted(queuety_upgrade.WORKERS), quoted(queuety_upgrade.WORKERS + "\U0010ffff")
    rows = store.run(sa.select(cells).where(cells.c.key.between(first, end)))
    queuety_upgrade.refuse_old_workers(map(Cell._make, rows), store.now(), location)


def _creation(sql: Statements) -> list[sa.Executable]:
    version = sql.tables.version
    tables = [sql.tables.jobs, sql.tables.attempts, sql.tables.cells, sql.tables.counts]
    indexes = sorted((i for table in tables for i in table.indexes), key=lambda i: str(i.name))
    return [
        sa.schema.CreateTable(version, if_not_exists=True),  # A driver may need it for a lock.
        *map(sa.schema.CreateTable, tables),
        *map(sa.schema.CreateIndex, indexes),
        *sql.tuning(),
        *sql.closing(),
        *sql.replica_identity(version),
        sa.insert(version).values(version=sa.literal_column(str(SCHEMA_VERSION))),
    ]


def _second(sql: Statements, columns: Collection[str]) -> list[sa.Executable]:
    """Version 1 may or may not have `additions`, `group_key` and the indexes for groups."""
    version, jobs, cells = sql.tables.version, sql.tables.jobs, sql.tables.cells
    grouped = sql.tables.grouped
    steps: list[sa.Executable] = []
    if sql.has_column_guards:
        steps.append(Alter(jobs, "ADD COLUMN IF NOT EXISTS", jobs.c.group))
        steps.append(Alter(version, "DROP COLUMN IF EXISTS additions"))
    else:
        steps += [Alter(jobs, "ADD COLUMN", jobs.c.group)] * ("group_key" not in columns)
        steps += [Alter(version, "DROP COLUMN additions")] * ("additions" in columns)
    added = ["cost", "reserved", "waits_for", "options_json", "payload_marks", "result_marks"]
    return [
        *steps,
        *(Alter(jobs, "ADD COLUMN", jobs.c[name]) for name in added),
        # An older program checks the version only once. Each of its writes has one of these names,
        # and so fails. It deletes jobs in one transaction with their attempts.
        Alter(jobs, "RENAME COLUMN created_at TO pushed_at"),
        Alter(jobs, "RENAME COLUMN token TO claim_token"),
        Alter(jobs, "RENAME COLUMN note TO status_note"),
        Alter(sql.tables.attempts, "RENAME COLUMN job_id TO job"),
        Alter(cells, "RENAME COLUMN key TO cell_key"),
        Alter(cells, "RENAME COLUMN value TO content"),
        sa.schema.DropIndex(sql.tables.ungrouped, if_exists=True),
        # A concurrent build that was cut short leaves an index that cannot be used.
        *[sa.schema.DropIndex(grouped, if_exists=True)] * bool(sql.build_concurrently(grouped)),
        sa.schema.CreateIndex(grouped, if_not_exists=True),
        sa.schema.CreateTable(sql.tables.counts),  # It is filled before the data is converted.
        *sql.adopting(sql.tables.counts),
        *sql.tuning(),
        *sql.closing(),
        *sql.replica_identity(version),
        sa.update(version).values(version=sa.literal_column("2")),
        sa.insert(cells).values(key=quoted(queuety_upgrade.UNFINISHED), value=quoted("{}")),
    ]


_MIGRATIONS = {2: _second}

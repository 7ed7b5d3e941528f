"""The statements that create the schema, and the additions made to it since.

Version 0.1.0 refuses a schema version above 1, and must keep working beside newer code. So the
version stays 1, the schema grows only by additions that older code can ignore, and the column
`queuety_schema.additions` counts them.

To add something, put it in `Tables` and append a function to `ADDITIONS`. Never change a released
one. Code that needs the addition asks `SqlStore.additions()` whether the database has it.

Each addition runs in one transaction. Only its `CreateIndex` steps come before that, by themselves,
so that an upgrade can build them without keeping writers out.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import DDLCompiler

from queuety_sql.dialect import quoted
from queuety_sql.first_version import FirstTables
from queuety_sql.statements import Statements

SCHEMA_VERSION = 1
VERSION_DURING_COPY = 1_000_000
"""Marks an unfinished copy. It is so high that version 0.1.0 refuses the database too."""

Addition: TypeAlias = Callable[[Statements], Sequence[sa.Executable]]


class AddColumn(sa.schema.ExecutableDDLElement):
    """`ALTER TABLE ... ADD COLUMN`, for which SQLAlchemy has no construct."""

    def __init__(self, column: sa.Column[Any]) -> None:
        self.column = column


@compiles(AddColumn)
def _compile_add_column(element: AddColumn, compiler: DDLCompiler, **_: Any) -> str:
    table = compiler.preparer.format_table(element.column.table)
    column = compiler.process(sa.schema.CreateColumn(element.column))
    return f"ALTER TABLE {table} ADD COLUMN {column}"


def _count_additions(sql: Statements) -> Sequence[sa.Executable]:
    table = sql.tables.version
    return [AddColumn(table.c.additions), *sql.replica_identity(table)]


def _add_group_column(sql: Statements) -> Sequence[sa.Executable]:
    return [AddColumn(sql.tables.jobs.c.group_key)] if sql.takes_turns else []


def _index_groups(sql: Statements) -> Sequence[sa.Executable]:
    """Also fill the column for the jobs that were pushed in a group before it existed."""
    if not sql.takes_turns:
        return []
    jobs, key = sql.tables.jobs, "queuety:group"
    unfilled = sql.contains(jobs.c.meta, quoted(key)) & jobs.c.group_key.is_(None)
    fill = sa.update(jobs).where(unfilled).values(group_key=sql.json_member(jobs.c.meta, key))
    return [sa.schema.CreateIndex(sql.tables.grouped), fill]


ADDITIONS: list[Addition] = [_count_additions, _add_group_column, _index_groups]
WITH_GROUP_COLUMN = ADDITIONS.index(_add_group_column) + 1
WITH_GROUP_INDEX = ADDITIONS.index(_index_groups) + 1


def version_table(sql: Statements) -> sa.Executable:
    return sa.schema.CreateTable(
        FirstTables(sql.tables.metadata.schema).version, if_not_exists=True
    )


def first_tables(sql: Statements) -> list[sa.Executable]:
    """Return the statements that create version 1. They leave the stored version at 0."""
    first = FirstTables(sql.tables.metadata.schema)
    tables = [first.jobs, first.attempts, first.cells]
    indexes = sorted((i for table in tables for i in table.indexes), key=lambda i: str(i.name))
    return [
        *map(sa.schema.CreateTable, tables),
        *map(sa.schema.CreateIndex, indexes),
        *sql.tuning(),
        sa.insert(first.version).values(version=sa.literal_column("0")),
    ]


def addition(sql: Statements, number: int) -> list[sa.Executable]:
    """Return the statements that make and count one addition. The first is number 1."""
    table = sql.tables.version
    count: sa.ColumnClause[int] = sa.literal_column(str(number))
    counting = sa.update(table).where(table.c.additions < count).values(additions=count)
    return [*ADDITIONS[number - 1](sql), counting]


def additions_after(sql: Statements, count: int) -> list[sa.Executable]:
    numbers = range(count + 1, len(ADDITIONS) + 1)
    return [statement for number in numbers for statement in addition(sql, number)]


def set_version(sql: Statements) -> sa.Executable:
    """Comes after the additions: a published table cannot be updated before the first."""
    return sa.update(sql.tables.version).values(version=sa.literal_column(str(SCHEMA_VERSION)))


def script(sql: Statements, since: int) -> list[sa.Executable]:
    """Return what a database lacks. `since` is its version plus its additions, or 0 if empty."""
    if since:
        return additions_after(sql, since - SCHEMA_VERSION)
    return [version_table(sql), *first_tables(sql), *additions_after(sql, 0), set_version(sql)]

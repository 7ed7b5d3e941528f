"""Where PostgreSQL's SQL differs."""

import zlib
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from queuety_postgres import api_roles
from queuety_postgres.adopting import adopting
from queuety_postgres.connections import BYTES_TYPE
from queuety_sql import Statements

# By default, a larger table is vacuumed less often. Dead rows slow claims whatever the table's
# size, so go by their count alone.
_AUTOVACUUM = (
    "autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000, "
    "autovacuum_analyze_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 1"
)
_LARGE_BYTES = 16 * 2**20
"""Indexing a table of this size takes some tens of milliseconds."""


class _AsBytes(sa.types.UserDefinedType[bytes]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return BYTES_TYPE


class PostgresStatements(Statements):
    """The statements in PostgreSQL's dialect."""

    name = "postgresql"
    has_column_guards = True

    def now(self) -> sa.ColumnElement[float]:
        # A subquery, so that it is worked out once and not for each row.
        return sa.literal_column("(SELECT date_part('epoch', statement_timestamp()))", sa.Double)

    def rows(self, json: Any, types: Sequence[Any]) -> list[sa.ColumnElement[Any]]:
        rows = sa.func.jsonb_array_elements(sa.cast(json, postgresql.JSONB))
        return _items(rows.table_valued("value").c.value, types)

    def rows_by_id(self, json: Any, id: Any, types: Sequence[Any]) -> tuple[Any, list[Any]]:
        # A look-up and not a join, which stale statistics can turn into a quadratic loop.
        # Without the CTE, the server would parse the whole batch again for each column.
        parsed = sa.select(sa.cast(json, postgresql.JSONB).label("rows")).cte("queuety_batch")
        rows = sa.select(parsed.c.rows).scalar_subquery()
        keys = sa.func.jsonb_object_keys(rows)
        row = rows.op("->")(sa.cast(id, sa.Text))
        return self.among(id, sa.select(sa.cast(keys, sa.BigInteger))), _items(row, types)

    def values(self, json: Any, kind: Any) -> sa.Select[Any]:
        items = sa.func.json_array_elements_text(sa.cast(json, postgresql.JSON))
        return sa.select(_cast(items.table_valued("value").c.value, kind))

    def text_at(self, data: Any, start: Any, size: Any) -> sa.ColumnElement[str]:
        part = sa.func.substr(sa.cast(data, postgresql.BYTEA), start, size)
        return sa.func.convert_from(part, _text("'UTF8'"), type_=sa.Text)

    def among(self, column: Any, values: sa.Select[Any]) -> Any:
        # With IN, the planner may run a subquery that has a LIMIT again for each row.
        return column == sa.any_(sa.func.array(values.scalar_subquery()))

    def contains(self, text: Any, part: Any) -> sa.ColumnElement[bool]:
        return sa.func.strpos(text, part) > sa.literal_column("0")

    def floor(self, number: Any) -> sa.ColumnElement[int]:
        return sa.cast(sa.func.floor(number), sa.BigInteger)

    def upsert(self, table: sa.Table) -> Any:
        return postgresql.insert(table)

    def size(self, text: Any) -> sa.ColumnElement[int]:
        return sa.func.octet_length(text, type_=sa.Integer)  # It does not read a long value.

    def utf8(self, text: Any) -> sa.ColumnElement[bytes]:
        # Our connections read this type as bytes. A function would have the server keep a whole
        # copy of each value until the statement ends, where this leaves it a pointer.
        return sa.cast(text, _AsBytes())

    def tuning(self) -> Sequence[sa.Executable]:
        jobs, cells = self.tables.jobs, self.tables.cells
        # The default compression takes several times as long, but a server may lack lz4.
        compress = "".join(
            _alter(column.table, f"ALTER COLUMN {column.name} SET COMPRESSION lz4; ")
            for column in (jobs.c.payload, jobs.c.result, cells.c.value)
        )
        return [
            *(sa.text(_alter(table, f"SET ({_AUTOVACUUM})")) for table in (jobs, cells)),
            # With room in its own page, an update of a job does not write its payload to the log.
            sa.text(_alter(jobs, "SET (fillfactor = 50)")),
            sa.text(f"DO $$ BEGIN {compress}EXCEPTION WHEN feature_not_supported THEN END $$"),
        ]

    def closing(self) -> Sequence[sa.Executable]:
        names = [self._qualified(table.name) for table in self.tables.metadata.sorted_tables]
        return [sa.text(api_roles.closing(names))]

    def adopting(self, table: sa.Table) -> Sequence[sa.Executable]:
        new, old = self._qualified(table.name), self._qualified(self.tables.jobs.name)
        return [sa.text(adopting(new, old))]

    def replica_identity(self, table: sa.Table) -> Sequence[sa.Executable]:
        return [sa.text(_alter(table, "REPLICA IDENTITY FULL"))]

    def lock_timeout(self, milliseconds: int) -> Sequence[sa.Executable]:
        return [sa.text(f"SET LOCAL lock_timeout = {milliseconds}")]

    def for_each(
        self, rows: sa.Subquery, select: sa.Select[Any], table: sa.Table
    ) -> sa.Select[Any]:
        found = select.lateral()
        return sa.select(found).select_from(rows.join(found, sa.true()))

    def for_lock_queue(self) -> Sequence[sa.Executable]:
        key = sa.cast(sa.bindparam("p_key", type_=sa.Integer), sa.Integer)
        return [sa.select(sa.func.pg_advisory_xact_lock(_text(self._lock_class("caps")), key))]

    def for_usable_index(self, index: sa.Index) -> sa.Executable:
        found = f"to_regclass('{self._qualified(index.name)}')"
        return sa.text(f"SELECT 1 FROM pg_index WHERE indexrelid = {found} AND indisvalid")

    def for_is_large(self) -> sa.Executable:
        jobs = self._qualified(self.tables.jobs.name)
        return sa.text(f"SELECT pg_relation_size('{jobs}') > {_LARGE_BYTES}")

    def try_index_lock(self) -> Sequence[sa.Executable]:
        return [
            sa.text("BEGIN ISOLATION LEVEL READ COMMITTED"),  # A build waits for any snapshot.
            sa.text("SET LOCAL idle_in_transaction_session_timeout = 0"),
            sa.text(f"SELECT pg_try_advisory_xact_lock({self._lock_class('indexes')}, 0)"),
        ]

    def build_concurrently(self, index: sa.Index) -> Sequence[sa.Executable]:
        dialect = sa.make_url("postgresql+psycopg://").get_dialect()()
        create = str(sa.schema.CreateIndex(index).compile(dialect=dialect))
        return [
            sa.text(f"DROP INDEX CONCURRENTLY IF EXISTS {self._qualified(index.name)}"),
            sa.text(create.replace("CREATE INDEX", "CREATE INDEX CONCURRENTLY", 1)),
        ]

    def _qualified(self, name: str | None) -> str:
        schema = self.tables.metadata.schema
        return f'"{schema}".{name}' if schema else str(name)

    def _lock_class(self, purpose: str) -> str:
        """The first half of an advisory lock's key, which differs between schemas."""
        return str(zlib.crc32(self._qualified(f"queuety {purpose}").encode()) >> 1)


def _text(sql: str) -> sa.ColumnElement[str]:
    return sa.literal_column(sql, sa.Text)


def _alter(table: sa.Table, change: str) -> str:
    prefix = f'"{table.schema}".' if table.schema else ""
    return f"ALTER TABLE {prefix}{table.name} {change}"


def _items(row: Any, types: Sequence[Any]) -> list[sa.ColumnElement[Any]]:
    items = [row.op("->>")(sa.literal_column(str(index))) for index in range(len(types))]
    return [_cast(item, kind) for item, kind in zip(items, types, strict=True)]


def _cast(text: Any, kind: Any) -> Any:
    return text if isinstance(kind, sa.Text) else sa.cast(text, kind)

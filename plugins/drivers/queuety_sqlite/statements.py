"""Where SQLite's SQL differs."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from queuety_core import CLAIM_BYTES
from queuety_sql import Statements


class SqliteStatements(Statements):
    """The statements in SQLite's dialect."""

    name = "sqlite"

    def now(self) -> sa.ColumnElement[float]:
        # julianday counts whole milliseconds; rounding removes the error of its float.
        return sa.literal_column("round((julianday('now') - 2440587.5) * 86400, 3)", sa.Double)

    def rows(self, json: Any, types: Sequence[Any]) -> list[sa.ColumnElement[Any]]:
        return _items(sa.func.json_each(json).table_valued("value").c.value, types)

    def rows_by_id(self, json: Any, id: Any, types: Sequence[Any]) -> tuple[Any, list[Any]]:
        entry = sa.func.json_each(json).table_valued("key", "value").c
        return id == sa.cast(entry.key, sa.Integer), _items(entry.value, types)

    def values(self, json: Any, kind: Any) -> sa.Select[Any]:
        return sa.select(sa.func.json_each(json).table_valued("value").c.value)

    def text_at(self, data: Any, start: Any, size: Any) -> sa.ColumnElement[str]:
        return sa.cast(sa.func.substr(data, start, size), sa.Text)

    def among(self, column: Any, values: sa.Select[Any]) -> Any:
        return column.in_(values)

    def contains(self, text: Any, part: Any) -> sa.ColumnElement[bool]:
        return sa.func.instr(text, part) > 0

    def floor(self, number: Any) -> sa.ColumnElement[int]:
        return sa.cast(number, sa.Integer)

    def upsert(self, table: sa.Table) -> Any:
        return sqlite.insert(table)

    def size(self, text: Any) -> sa.ColumnElement[int]:
        return sa.func.length(sa.cast(text, sa.LargeBinary), type_=sa.Integer)

    def claimable(self, ready: sa.Select[Any], limit: Any) -> sa.Select[Any]:
        """SQLite reads a value to learn its size, so stop at the job that fills the claim.

        A running total is slow, and is only needed if some job exceeds its share of the bytes.
        """
        c, one = self.tables.jobs.c, sa.literal_column("1", sa.Integer)
        most = sa.literal_column(str(CLAIM_BYTES), sa.Integer)
        sizes = ready.with_only_columns(self.job_size().label("size")).limit(limit).subquery().c
        has_large = sa.exists().where(sizes.size * limit > most)
        order = [c.priority.desc(), c.id]
        totals = ready.order_by(None).with_only_columns(
            sa.func.count().over(order_by=order).label("jobs"),
            sa.func.sum(self.job_size()).over(order_by=order).label("size"),
        )
        so_far = totals.subquery().c
        full = sa.select(so_far.jobs).where((so_far.size >= most) | (so_far.jobs >= limit))
        fitting = sa.func.coalesce(full.limit(one).scalar_subquery(), limit)
        return ready.limit(sa.case((has_large, fitting), else_=limit))

    def for_last_id(self) -> sa.Executable:
        # With RETURNING, SQLite would first copy all the new rows to a temporary table.
        return sa.select(sa.func.last_insert_rowid())

    def for_usable_index(self, index: sa.Index) -> sa.Executable:
        return sa.text(f"SELECT 1 FROM sqlite_master WHERE name = '{index.name}'")

    def common_status(self, statuses: Sequence[str]) -> sa.ColumnElement[bool]:
        # SQLite keeps no statistics, and takes any index that matches. A unary + matches none.
        names = [sa.literal_column(f"'{status}'", sa.Text) for status in statuses]
        return sa.literal_column("+status", sa.Text).in_(names)


def _items(row: Any, types: Sequence[Any]) -> list[sa.ColumnElement[Any]]:
    paths = [sa.literal_column(f"'$[{index}]'", sa.Text) for index in range(len(types))]
    return [sa.func.json_extract(row, p, type_=t) for p, t in zip(paths, types, strict=True)]

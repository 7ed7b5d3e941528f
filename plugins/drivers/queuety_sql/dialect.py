"""The expressions that statements are made of, and in which databases differ."""

import abc
from collections.abc import Sequence
from typing import Any, TypeAlias

import sqlalchemy as sa

from queuety_sql.tables import status_in

Element: TypeAlias = sa.ColumnElement[Any]


def param(name: str, kind: Any) -> sa.BindParameter[Any]:
    # In an INSERT or UPDATE, SQLAlchemy refuses a parameter that is named after a column.
    return sa.bindparam(f"p_{name}", type_=kind)


def quoted(value: str) -> Element:
    return sa.literal_column(f"'{value}'", sa.Text)


class Dialect(abc.ABC):
    """The pieces of SQL that each database spells in its own way."""

    name: str
    """SQLAlchemy's name for the dialect."""
    encoding = "utf-8"
    """How the bytes that `text_at` reads must be encoded."""
    has_column_guards = False
    """Whether `ADD COLUMN` takes `IF NOT EXISTS`, and `DROP COLUMN` takes `IF EXISTS`."""

    @abc.abstractmethod
    def now(self) -> Element:
        """The database's time in seconds since the epoch, fixed for the statement."""

    @abc.abstractmethod
    def rows(self, json: Element, types: Sequence[Any]) -> list[Element]:
        """The columns, of the given types, of a table made from a JSON list of lists."""

    @abc.abstractmethod
    def rows_by_id(
        self, json: Element, id: Element, types: Sequence[Any]
    ) -> tuple[Element, list[Element]]:
        """For a JSON object of lists: whether `id` is among its keys, and that list's items."""

    @abc.abstractmethod
    def values(self, json: Element, kind: Any) -> sa.Select[Any]:
        """The items of a flat JSON list."""

    @abc.abstractmethod
    def text_at(self, data: Element, start: Element, size: Element) -> Element:
        """The text in some bytes of `data`. The first byte is number 1."""

    @abc.abstractmethod
    def among(self, column: Element, values: sa.Select[Any]) -> Element:
        """Whether the column is one of the values, which are worked out only once."""

    @abc.abstractmethod
    def contains(self, text: Element, part: Element) -> Element: ...

    @abc.abstractmethod
    def floor(self, number: Element) -> Element: ...

    @abc.abstractmethod
    def upsert(self, table: sa.Table) -> Any:
        """The dialect's `insert`, which has `on_conflict_do_update`."""

    def common_status(self, statuses: Sequence[str]) -> Element:
        """A condition that most rows meet, so that walking the ids beats sorting an index."""
        return status_in(*statuses)

    def tuning(self) -> Sequence[sa.Executable]:
        """Statements that set the tables up for churn and long texts. They can be repeated."""
        return []

    def closing(self) -> Sequence[sa.Executable]:
        """Statements that keep the tables from those whom the database lets in by default."""
        return []

    def adopting(self, table: sa.Table) -> Sequence[sa.Executable]:
        """Statements that let all who may use the jobs' table use one that an upgrade adds."""
        return []

    def size(self, text: Element) -> Element:
        """The size of a text, in bytes if the database can tell."""
        return sa.func.length(text, type_=sa.Integer)

    def utf8(self, text: Element) -> Element:
        """A text as bytes, where those are quicker to fetch."""
        return text

    def replica_identity(self, table: sa.Table) -> Sequence[sa.Executable]:
        """Statements that let a table without a primary key be updated under replication."""
        return []

    def lock_timeout(self, milliseconds: int) -> Sequence[sa.Executable]:
        """Statements after which this transaction fails rather than queue longer for a lock."""
        return []

    def try_index_lock(self) -> Sequence[sa.Executable]:
        """Statements that begin a transaction, and select whether it alone may build indexes."""
        return []

    def build_concurrently(self, index: sa.Index) -> Sequence[sa.Executable]:
        """Statements that build an index beside writers, in place of any unfinished one."""
        return []

    def for_each(
        self, rows: sa.Subquery, select: sa.Select[Any], table: sa.Table
    ) -> sa.Select[Any]:
        """All that `select` finds in `table`, when it is run once for each of the rows."""
        ids = select.with_only_columns(table.c.id)
        joined = rows.join(table, self.among(table.c.id, ids))
        return sa.select(*select.selected_columns).select_from(joined)

    def listed(self, column: Element, name: str) -> Element:
        return self.among(column, self.values(param(name, sa.Text), column.type))

    def limit(self) -> Element:
        # Hidden from the planner, so that it walks the index rather than sorting a whole backlog
        # that stale statistics call small.
        return sa.select(param("limit", sa.BigInteger)).scalar_subquery()

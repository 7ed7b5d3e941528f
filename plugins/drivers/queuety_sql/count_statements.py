"""The statements on `queuety_counts`. `counts.py` says what the table is for."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from queuety_core import ENDED
from queuety_sql.dialect import Dialect, param, quoted
from queuety_sql.tables import Tables, status_in

_FIELDS = ("queue", "status", "jobs")


def addition(tables: Tables, dialect: Dialect) -> sa.Executable:
    """Insert the differences in the JSON list `rows`."""
    table = tables.counts
    rows = dialect.rows(param("rows", sa.Text), [table.c[name].type for name in _FIELDS])
    return sa.insert(table).from_select(_FIELDS, sa.select(*rows))


def removal(tables: Tables, dialect: Dialect) -> sa.Executable:
    c = tables.counts.c
    free = sa.select(c.id).with_for_update(skip_locked=True).correlate(None)
    removed = sa.delete(tables.counts).where(dialect.among(c.id, free))
    return removed.returning(*(c[name] for name in _FIELDS))


def sums(
    tables: Tables, statuses: Sequence[str], by: Sequence[str], *, in_queue: bool
) -> sa.Select[Any]:
    c = tables.counts.c
    keys = [c[name] for name in by]
    total = sa.func.coalesce(sa.func.sum(c.jobs), sa.literal_column("0"))
    found = sa.select(*keys, sa.cast(total, sa.BigInteger)).where(status_in(*statuses))
    if in_queue:
        found = found.where(c.queue == param("queue", sa.Text))
    return found.group_by(*keys)


def miscounts(tables: Tables) -> sa.Executable:
    queue, c = tables.jobs.c.queue, tables.counts.c
    true = [
        sa.select(queue, quoted(status), sa.func.count()).where(status_in(status)).group_by(queue)
        for status in ENDED
    ]
    return sa.union_all(*true, sa.select(c.queue, c.status, -c.jobs))

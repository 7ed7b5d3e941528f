"""The tables as they are today: those of schema version 1, with every addition."""

from typing import Any

import sqlalchemy as sa

from queuety_sql.first_version import FirstTables

TURNS = "queuety:turns:"
"""With a queue's name, the cell that says at which group a new process starts."""

# Spelt so as not to match `queuety_ready`, which the planner would otherwise often prefer.
_IS_READY = sa.literal_column("status || ''", sa.Text) == sa.literal_column("'ready'")
READY_IN_GROUP = sa.and_(sa.column("group_key").is_not(None), _IS_READY)
READY_WITHOUT_GROUP = sa.and_(sa.column("group_key").is_(None), _IS_READY)


class Tables(FirstTables):
    """What statements are built from. Whatever is added here needs an entry in `ADDITIONS`."""

    def __init__(self, schema: str | None) -> None:
        super().__init__(schema)
        # This column is itself the first addition, so its count starts at 1.
        self.version.append_column(
            sa.Column("additions", sa.Integer, nullable=False, server_default=sa.text("1"))
        )
        c = self.jobs.c
        self.jobs.append_column(sa.Column("group_key", c.queue.type))
        columns = (c.queue, c.priority.desc(), c.group_key, c.id)
        self.grouped = _partial("queuety_grouped", READY_IN_GROUP, *columns)


def ungrouped_index(schema: str | None) -> sa.Index:
    """Return the index that finds jobs without a group behind a backlog of jobs with one.

    It would hold every job of a program that uses no groups, so it is no part of `Tables`.
    """
    c = FirstTables(schema).jobs.c
    return _partial("queuety_ungrouped", READY_WITHOUT_GROUP, c.queue, c.priority.desc(), c.id)


def _partial(name: str, where: Any, *columns: Any) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=where, postgresql_where=where)

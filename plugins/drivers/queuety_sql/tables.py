"""The tables and their indexes. A change here needs a migration that makes it too."""

import functools
from typing import Any

import sqlalchemy as sa

from queuety_core import ENDED, LIVE, PARKED

TURNS = "queuety:turns:"
"""With a queue's name, the cell that says at which group a new process starts."""

# On SQLite, only INTEGER makes a key the row's own id. On PostgreSQL, "C" orders by code point.
_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def status_in(*statuses: str) -> sa.ColumnElement[bool]:
    """Spell the condition as the indexes do, which SQLite needs in order to match them."""
    status = sa.column("status", sa.Text)
    return sa.or_(sa.false(), *(status == sa.literal_column(f"'{name}'") for name in statuses))


HOLDS_KEY = sa.and_(sa.column("unique_key").is_not(None), status_in(*LIVE))
HAS_WAIT_KEY = sa.column("wait_key").is_not(None)
# Spelt so as not to match `queuety_ready`, which the planner would otherwise often prefer.
_IS_READY = sa.literal_column("status || ''", sa.Text) == sa.literal_column("'ready'")
READY_IN_GROUP = sa.and_(sa.column("group_key").is_not(None), _IS_READY)
READY_WITHOUT_GROUP = sa.and_(sa.column("group_key").is_(None), _IS_READY)


class Tables:
    """What statements are built from. A column's `key` is the name of its field in a row."""

    def __init__(self, schema: str | None, dialect: str) -> None:
        # An option that names another dialect would have SQLAlchemy import all of that one.
        self._dialect = dialect
        on_sqlite = dialect == "sqlite"
        rising_ids: dict[str, Any] = {"sqlite_autoincrement": True} if on_sqlite else {}
        stored_by_key: dict[str, Any] = {"sqlite_with_rowid": False} if on_sqlite else {}
        self.metadata = metadata = sa.MetaData(schema=schema)
        self.version = sa.Table("queuety_schema", metadata, _required("version", sa.Integer))
        self.jobs = jobs = sa.Table(
            "queuety_jobs",
            metadata,
            sa.Column("id", _ID, sa.Identity(), primary_key=True),
            _required("status", sa.Text),
            _required("queue", _KEY),
            _required("name", sa.Text),
            _zero("priority"),
            _zero("attempts"),
            _zero("losses"),
            sa.Column("max_attempts", sa.Integer),
            sa.Column("cost", sa.BigInteger),
            *map(_flag, ["unique_until_started", "cancelling", "begun", "alone", "reserved"]),
            sa.Column("pushed_at", sa.Double, key="created_at", nullable=False),
            _required("available_at", sa.Double),
            sa.Column("claim_token", sa.BigInteger, key="token"),
            *_optional(sa.Double, "lease_until started_at finished_at unfit_since progress"),
            *_optional(_KEY, "unique_key wait_key"),
            sa.Column("group_key", _KEY, key="group"),
            *_optional(sa.Text, "waits_for worker holds"),
            sa.Column("status_note", sa.Text, key="note"),
            *_optional(sa.Text, "error_class error progress_message"),
            *_optional(sa.Text, "options_json meta payload_marks result_marks"),
            # Last, because SQLite reads through a long value to reach the columns after it.
            _required("payload", sa.Text),
            sa.Column("result", sa.Text),
            **rising_ids,
        )
        self.attempts = sa.Table(
            "queuety_attempts",
            metadata,
            sa.Column("id", _ID, sa.Identity(), primary_key=True),
            sa.Column("job", sa.BigInteger, key="job_id", nullable=False),
            _required("number", sa.Integer),
            _required("started_at", sa.Double),
            _required("finished_at", sa.Double),
            _required("outcome", sa.Text),
            *_optional(sa.Text, "worker error_class message traceback"),
            sa.Index("queuety_attempts_job", "job_id"),
        )
        self.cells = cells = sa.Table(
            "queuety_cells",
            metadata,
            sa.Column("cell_key", _KEY, key="key", primary_key=True),
            sa.Column("expires_at", sa.Double),
            sa.Column("content", sa.Text, key="value"),
            **stored_by_key,
        )
        self.counts = sa.Table(
            "queuety_counts",
            metadata,
            sa.Column("id", _ID, sa.Identity(), primary_key=True),
            _required("queue", _KEY),
            _required("status", sa.Text),
            _required("jobs", sa.BigInteger),
        )
        # Each index holds few states, so that jobs in one state do not slow the work on another.
        c = jobs.c
        self._partial("ready", status_in("ready"), c.queue, c.priority.desc(), c.id)
        in_group = (c.queue, c.priority.desc(), c.group, c.id)
        self.grouped = self._partial("grouped", READY_IN_GROUP, *in_group)
        self._partial("delayed", status_in("delayed"), c.available_at, c.queue)
        parked = sa.and_(HAS_WAIT_KEY, status_in(*PARKED))
        self._partial("parked", parked, c.wait_key, c.priority.desc(), c.id, c.status, c.queue)
        self._partial("processing", status_in("processing"), c.id)
        self._partial("ended", status_in(*ENDED), c.status, c.queue, c.finished_at)
        self._partial("unsuccessful", status_in(*ENDED[1:]), c.status, c.id)
        self._partial("unique", HOLDS_KEY, c.unique_key, unique=True)
        self._partial("expiring", sa.column("expires_at").is_not(None), cells.c.expires_at)

    @functools.cached_property
    def ungrouped(self) -> sa.Index:
        """The index that finds jobs without a group behind a backlog of jobs with one.

        It would hold every job of a program that uses no groups, so it is on a copy of the table.
        """
        c = Tables(self.metadata.schema, self._dialect).jobs.c
        return self._partial("ungrouped", READY_WITHOUT_GROUP, c.queue, c.priority.desc(), c.id)

    def _partial(self, name: str, where: Any, *columns: Any, unique: bool = False) -> sa.Index:
        options = {f"{self._dialect}_where": where}
        return sa.Index(f"queuety_{name}", *columns, unique=unique, **options)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _optional(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def _zero(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, nullable=False, server_default=sa.text("0"))


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())

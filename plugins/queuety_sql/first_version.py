"""Schema version 1, exactly as version 0.1.0 created it. Never change it: see migrations.py."""

from typing import Any

import sqlalchemy as sa

ENDED = ("done", "failed", "skipped", "cancelled")
LIVE = ("ready", "delayed", "waiting", "processing")
PARKED = ("delayed", "waiting")

# On SQLite, only INTEGER makes a key the row's own id. On PostgreSQL, "C" orders by code point.
_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def status_in(*statuses: str) -> sa.ColumnElement[bool]:
    """Spell the condition as the indexes do, which SQLite needs in order to match them."""
    status = sa.column("status", sa.Text)
    return sa.or_(sa.false(), *(status == sa.literal_column(f"'{name}'") for name in statuses))


HOLDS_KEY = sa.and_(sa.column("unique_key").is_not(None), status_in(*LIVE))
HAS_WAIT_KEY = sa.column("wait_key").is_not(None)


class FirstTables:
    """The tables and indexes before any addition."""

    def __init__(self, schema: str | None) -> None:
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
            *map(_flag, ["unique_until_started", "cancelling", "begun", "alone"]),
            _required("created_at", sa.Double),
            _required("available_at", sa.Double),
            sa.Column("token", sa.BigInteger),
            *_optional(sa.Double, "lease_until started_at finished_at unfit_since progress"),
            *_optional(_KEY, "unique_key wait_key"),
            *_optional(sa.Text, "worker holds note error_class error progress_message meta"),
            # Last, because SQLite reads through a long value to reach the columns after it.
            _required("payload", sa.Text),
            sa.Column("result", sa.Text),
            sqlite_autoincrement=True,
        )
        self.attempts = sa.Table(
            "queuety_attempts",
            metadata,
            sa.Column("id", _ID, sa.Identity(), primary_key=True),
            _required("job_id", sa.BigInteger),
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
            sa.Column("key", _KEY, primary_key=True),
            sa.Column("expires_at", sa.Double),
            sa.Column("value", sa.Text),
            sqlite_with_rowid=False,
        )
        # Each index holds few states, so that jobs in one state do not slow the work on another.
        c = jobs.c
        _partial("ready", status_in("ready"), c.queue, c.priority.desc(), c.id)
        _partial("delayed", status_in("delayed"), c.available_at, c.queue)
        parked = sa.and_(HAS_WAIT_KEY, status_in(*PARKED))
        _partial("parked", parked, c.wait_key, c.priority.desc(), c.id, c.status, c.queue)
        _partial("processing", status_in("processing"), c.id)
        _partial("ended", status_in(*ENDED), c.status, c.queue, c.finished_at)
        _partial("unsuccessful", status_in(*ENDED[1:]), c.status, c.id)
        _partial("unique", HOLDS_KEY, c.unique_key, unique=True)
        _partial("expiring", sa.column("expires_at").is_not(None), cells.c.expires_at)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _optional(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def _zero(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, nullable=False, server_default=sa.text("0"))


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _partial(name: str, where: Any, *columns: Any, unique: bool = False) -> None:
    sa.Index(f"queuety_{name}", *columns, unique=unique, sqlite_where=where, postgresql_where=where)

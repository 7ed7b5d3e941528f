"""The statements that retire a queue which has been copied, and those that bring it back.

A running program has checked the version already, and to check again would slow every call. So two
columns are renamed as well. Its statements then fail, and it looks for the reason.
"""

import json

import sqlalchemy as sa

from queuety_core import Cell
from queuety_sql.dialect import quoted
from queuety_sql.migrations import SCHEMA_VERSION, Alter
from queuety_sql.store import SqlStore

VERSION_ONCE_MOVED = 2_000_000 + SCHEMA_VERSION
_TARGET = "queuety:moved"


def mark(store: SqlStore, target: str) -> None:
    tables = store.sql.tables
    store.write_cells([Cell(_TARGET, json.dumps(target))])
    store.run(Alter(tables.jobs, "RENAME COLUMN name TO moved_name"))
    store.run(Alter(tables.cells, "RENAME COLUMN content TO moved_content"))
    store.run(store.sql.for_set_version(), version=VERSION_ONCE_MOVED)


def unmark(store: SqlStore) -> None:
    tables = store.sql.tables
    store.run(Alter(tables.jobs, "RENAME COLUMN moved_name TO name"))
    store.run(Alter(tables.cells, "RENAME COLUMN moved_content TO content"))
    store.write_cells([Cell(_TARGET, None)])
    store.run(store.sql.for_set_version(), version=SCHEMA_VERSION)


def target_of(store: SqlStore) -> str:
    key = store.sql.tables.cells.c.key
    found = store.run(sa.select(sa.column("moved_content")).where(key == quoted(_TARGET)))
    return str(json.loads(found[0][0]))

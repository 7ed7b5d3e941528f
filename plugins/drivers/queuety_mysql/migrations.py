"""Migration 2, which changes the tables of version 1. `queuety_upgrade` then converts the data.

Each statement is atomic and commits by itself. Any process may take the next step, or die before
it, so the server's catalogue says which steps are left.

A program that is still running has checked the version already. So the steps rename what its
statements name: columns, the indexes that it forces, and the row that its transactions lock.
"""

from typing import NamedTuple

from queuety_mysql.sql import Execute
from queuety_mysql.tables import COUNTS
from queuety_upgrade import UNFINISHED


class Alteration(NamedTuple):
    """A change to a table, which is still to be made while the table has `old_name`."""

    table: str
    old_name: str
    """A column or an index."""
    changes: tuple[str, ...]

    @property
    def statement(self) -> str:
        return f"ALTER TABLE {self.table}\n    " + ",\n    ".join(self.changes)

    def is_needed(self, execute: Execute) -> bool:
        where = "WHERE table_schema = DATABASE() AND table_name = %s"
        found = execute(
            f"SELECT 1 FROM information_schema.columns {where} AND column_name = %s UNION "
            f"SELECT 1 FROM information_schema.statistics {where} AND index_name = %s",
            (self.table, self.old_name) * 2,
        )
        return bool(found)


# Columns and indexes change apart: together, they would make the server rebuild the table.
ALTERATIONS = (
    Alteration(
        "queuety_schema",
        "additions",
        ("RENAME COLUMN id TO only_row", "DROP COLUMN additions"),
    ),
    Alteration(
        "queuety_jobs",
        "created_at",
        (
            "RENAME COLUMN created_at TO pushed_at",
            "RENAME COLUMN token TO claim_token",
            "ADD COLUMN reserved BOOL NOT NULL DEFAULT 0",
            "ADD COLUMN cost BIGINT",
            "ADD COLUMN waits_for VARCHAR(255)",
            "ADD COLUMN options_json LONGTEXT",
            "ADD COLUMN payload_marks LONGTEXT",
            "ADD COLUMN result_marks LONGTEXT",
        ),
    ),
    Alteration(
        "queuety_jobs",
        "queuety_status",
        (
            "RENAME INDEX queuety_status TO queuety_by_status",
            "RENAME INDEX queuety_grouped TO queuety_by_turn",
            "RENAME INDEX queuety_delayed TO queuety_by_due",
            "RENAME INDEX queuety_parked TO queuety_by_wait_key",
            "RENAME INDEX queuety_ended TO queuety_by_ending",
            "RENAME INDEX queuety_unique TO queuety_by_unique_key",
        ),
    ),
    Alteration("queuety_cells", "value", ("RENAME COLUMN value TO content",)),
)

LAST_STEPS = (
    COUNTS,  # It is filled before the data is converted.
    # The lock keeps a slow process from asking again for a conversion that another has finished.
    f"INSERT IGNORE INTO queuety_cells (cell_key, content) SELECT '{UNFINISHED}', '{{}}' "
    "FROM queuety_schema WHERE version = 1 FOR UPDATE",
    "UPDATE queuety_schema SET version = 2 WHERE version = 1",
)

"""Queuety on a database that version 0.2.0 made and filled, and that this checkout upgraded."""

import sqlite3
from contextlib import closing

import psycopg

from harness.environment import CHECKOUT
from harness.sides.queuety import QueuetySide
from queuety_core import Cell, Query

DUMPS = CHECKOUT / "tests" / "drivers" / "upgrade" / "dumps"
CELLS_PER_CALL = 1000


class QueuetyUpgradedSide(QueuetySide):
    def open(self) -> None:
        self._load_dump()
        super().open()
        self._remove_its_work()

    def _load_dump(self) -> None:
        if self.trial.on_postgres:
            with psycopg.connect(self.trial.url) as connection:
                connection.execute((DUMPS / "0.2.0-postgresql.sql").read_bytes())
        else:
            with closing(sqlite3.connect(self.trial.sqlite_path)) as file:
                file.executescript((DUMPS / "0.2.0-sqlite.sql").read_text("utf-8"))

    def _remove_its_work(self) -> None:
        """The dump's jobs, schedules and pauses are for code that these workers do not have."""
        driver = self.app.driver
        driver.delete([row.id for row in driver.select(Query(), bodies=False)])
        while cells := driver.scan_cells("", limit=CELLS_PER_CALL):
            driver.write_cells([Cell(cell.key, None) for cell in cells])


SIDE = QueuetyUpgradedSide

"""The harness's own connection to a trial's database, for looking and for filling tables."""

import sqlite3
from typing import Any

from harness import scratch_mysql
from harness.trial import Trial


class Database:
    def __init__(self, trial: Trial) -> None:
        self.is_postgres = trial.on_postgres
        self._is_mysql = trial.url.startswith(("mysql:", "mariadb:"))
        self._connection: Any
        if self.is_postgres:
            # Imported late because it is slow to load, and most SQLite trials do without it.
            import psycopg

            self._connection = psycopg.connect(trial.url, autocommit=True, prepare_threshold=None)
        elif self._is_mysql:
            self._connection = scratch_mysql.connect(trial.url)
        else:
            self._connection = sqlite3.connect(trial.sqlite_path, isolation_level=None, timeout=60)

    def execute(self, sql: str) -> None:
        self._cursor(sql).close()

    def value(self, sql: str) -> Any:
        """The first column of the first row, or None."""
        rows = self._cursor(sql).fetchall()
        return rows[0][0] if rows else None

    def analyze(self) -> None:
        """Give PostgreSQL the statistics that autovacuum would soon have gathered."""
        if self.is_postgres:
            self.execute("ANALYZE")

    def quiesce(self) -> None:
        """Finish the housekeeping that a bulk load causes, so that it is not measured."""
        if self.is_postgres:
            self.execute("VACUUM ANALYZE")
            self.execute("CHECKPOINT")
        elif self._is_mysql:
            self.execute("ANALYZE TABLE queuety_jobs")
            self.execute("FLUSH TABLES queuety_jobs FOR EXPORT")  # Writes its dirty pages.
            self.execute("UNLOCK TABLES")
        else:
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._connection.close()

    def _cursor(self, sql: str) -> Any:
        cursor = self._connection.cursor()
        cursor.execute(sql)
        return cursor

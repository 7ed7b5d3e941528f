"""Filling Queuety's table with SQL, since pushing and running millions of jobs takes minutes."""

import json
import time
from collections.abc import Mapping

from harness.database import Database
from harness.stopwatch import payload

DAY = 86_400
# Small enough that a running SQLite worker never waits long for the write lock.
ROWS_PER_STATEMENT = 100_000


def fill(
    database: Database,
    count: int,
    status: str,
    *,
    queue: str = "default",
    age: float = 60,
    columns: Mapping[str, str] | None = None,
) -> None:
    """Add `count` jobs pushed `age` seconds ago. Delayed ones are due a day after that."""
    pushed = time.time() - age
    row: dict[str, str | float] = {
        "name": "filler",
        "queue": queue,
        "payload": json.dumps(payload(0)),
        "status": status,
        "attempts": 0,
        "pushed_at": pushed,
        "available_at": pushed + DAY if status == "delayed" else pushed,
        **(columns or {}),
    }
    if status in ("done", "failed"):
        row |= {"attempts": 1, "started_at": pushed, "finished_at": pushed}
    if status == "failed":
        row |= {"error_class": "ConnectionError", "error": "ConnectionError: no mail server"}
    literals = ", ".join(f"'{v}'" if isinstance(v, str) else str(v) for v in row.values())
    for done in range(0, count, ROWS_PER_STATEMENT):
        rows = min(ROWS_PER_STATEMENT, count - done)
        database.execute(
            f"INSERT INTO queuety_jobs ({', '.join(row)}) WITH RECURSIVE series (n) AS"
            f" (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {rows})"
            f" SELECT {literals} FROM series"
        )
    if status in ("done", "failed"):
        difference = f"'{queue}', '{status}', {count}"
        database.execute(f"INSERT INTO queuety_counts (queue, status, jobs) VALUES ({difference})")


def newest_id(database: Database) -> int:
    return int(database.value("SELECT max(id) FROM queuety_jobs"))

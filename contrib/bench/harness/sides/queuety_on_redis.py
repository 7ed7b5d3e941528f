"""Queuety on Redis. There is no SQL to look or fill with, so this goes through the driver."""

import json
import time
from collections.abc import Callable

from harness.big_tables import DAY
from harness.sides.queuety import QueuetySide
from harness.stopwatch import payload
from queuety_core import JobRow, Query, Status

# The server does nothing else during a call, and a worker is running.
ROWS_PER_CALL = 2000


class QueuetyOnRedisSide(QueuetySide):
    def unsettled(self) -> Callable[[], bool]:
        return lambda: bool(self.app.driver.count(Query(statuses=["processing"]), ["status"]))

    def fill(self, count: int, status: Status, queue: str = "default") -> None:
        """Store rows as a copy does. Their ids are free, since nothing pushes meanwhile."""
        pushed = time.time() - 60
        due = pushed + DAY if status == "delayed" else pushed
        unset = None, None, False, None, None
        row = JobRow(
            0, "filler", queue, json.dumps(payload(0)), None, 0, pushed, status, due, *unset
        )
        if status == "done":
            row = row._replace(attempts=1, started_at=pushed, finished_at=pushed)
        target = self.app.driver
        ids = range(first := target.last_id() + 1, first + count)
        target.finish_copy(ids[-1])
        for start in range(0, count, ROWS_PER_CALL):
            target.insert_copies(
                [row._replace(id=n) for n in ids[start : start + ROWS_PER_CALL]], []
            )

    def quiesce(self) -> None:
        """Redis has no vacuum or checkpoint to wait for."""


SIDE = QueuetyOnRedisSide

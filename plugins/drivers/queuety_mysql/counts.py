"""The statements on `queuety_counts`."""

import itertools
from collections.abc import Sequence
from typing import Any

from queuety_core import ENDED
from queuety_mysql.sql import numbers
from queuety_mysql.tables import listed
from queuety_sql import CountingStore

# Caps lock the rows of queues, and no queue has an empty name.
LOCK_RECOUNT = "INSERT INTO queuety_locks VALUES ('') ON DUPLICATE KEY UPDATE queue = queue"


def sums(statuses: tuple[str, ...], by: Sequence[str], queue: str | None) -> tuple[str, Any]:
    columns = ", ".join([*by, "SUM(jobs)"])
    text = f"SELECT {columns} FROM queuety_counts WHERE status IN {listed(statuses)}"
    params = () if queue is None else (queue,)
    return text + " AND queue = %s" * len(params) + f" GROUP BY {', '.join(by)}" * bool(by), params


class MysqlCounts(CountingStore):
    """No statement here is an `INSERT ... SELECT`, which can lock its source or the ids."""

    def places_of(self, ids: Sequence[int]) -> dict[int, tuple[str, str]]:
        found = self.execute(
            "SELECT id, queue, status FROM queuety_jobs FORCE INDEX (PRIMARY) "
            f"WHERE id IN {numbers(ids)} FOR UPDATE",
            (),
        )
        return {job: (queue, status) for job, queue, status in found}

    def adding(self, differences: Sequence[tuple[str, str, int]]) -> tuple[str, Any]:
        values = ",".join(["(%s, %s, %s)"] * len(differences))
        text = f"INSERT INTO queuety_counts (queue, status, jobs) VALUES {values}"
        return text, tuple(itertools.chain.from_iterable(differences))

    def take_differences(self) -> list[tuple[str, str, int]]:
        text = "SELECT id, queue, status, jobs FROM queuety_counts FOR UPDATE SKIP LOCKED"
        if found := self.execute(text, ()):
            self.execute(
                "DELETE queuety_counts FROM queuety_counts FORCE INDEX (PRIMARY) "
                f"WHERE id IN {numbers(row[0] for row in found)}",
                (),
            )
        return [row[1:] for row in found]

    def miscounts(self) -> list[tuple[str, str, int]]:
        return self.execute(
            "SELECT queue, status, COUNT(*) FROM queuety_jobs FORCE INDEX (queuety_by_status) "
            f"WHERE status IN {listed(ENDED)} GROUP BY status, queue "
            "UNION ALL SELECT queue, status, -jobs FROM queuety_counts",
            (),
        )

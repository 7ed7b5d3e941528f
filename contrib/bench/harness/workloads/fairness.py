"""How long a new group's job waits while a worker drains another group's huge backlog."""

import statistics
import time

from harness.big_tables import fill
from harness.jobs import Noop
from harness.processes import Family
from harness.sides.queuety import QueuetySide
from harness.stopwatch import have_started, payload, starts
from harness.trial import Figures

BACKLOG = 1_000_000
NEW_GROUPS = 10
GAP_SECONDS = 0.1


def measure(side: QueuetySide) -> Figures:
    database = side.database
    side.app.push(Noop(**payload(0)), group="big")
    fill(database, side.trial.scaled(BACKLOG), "ready", columns={"group_key": "big"})
    database.analyze()
    with side.workers(2) as workers:
        workers.wait_until(lambda: have_started(range(1)), "the big group's first job")
        waits = [_wait_ms(side, workers, n) for n in range(1, NEW_GROUPS + 1)]
    left = database.value("SELECT count(*) FROM queuety_jobs WHERE status = 'ready'")
    return {
        "median wait, ms": statistics.median(waits),
        "worst wait, ms": max(waits),
        "backlog left": left,
    }


def _wait_ms(side: QueuetySide, workers: Family, n: int) -> float:
    time.sleep(GAP_SECONDS)
    pushed = time.monotonic()
    side.app.push(Noop(**payload(n)), group=f"new-{n}")
    workers.wait_until(lambda: starts[n], "the new group's job to start")
    return 1000 * (starts[n] - pushed)

"""Whether rows that cannot run slow down the jobs that can."""

import statistics
import timeit

from harness.sides.queuety import QueuetySide
from harness.timing import drain_seconds, pickup_ms, preload, warm_up
from harness.trial import Figures

ENDED_ROWS = 1_000_000
PENDING_ROWS = 500_000
DRAIN_JOBS = 50_000
PICKUPS = 40
STATS_CALLS = 15
QUEUES = ("paused", "default")


def measure(side: QueuetySide) -> Figures:
    side.app.pause("paused")
    singles = range(side.trial.scaled(PICKUPS))
    with side.workers(1, queues=QUEUES) as workers:
        # The worker runs its statements on the empty table first, so that any plan it keeps
        # is one made for no rows.
        warm_up(side, workers)
        pickup_ms(side, workers, singles)
        _grow(side)
        pickup = statistics.median(pickup_ms(side, workers, singles))
        drain_seconds(side, workers, singles)  # Leaves no job claimed by a killed worker.

    jobs = range(side.trial.scaled(DRAIN_JOBS))
    preload(side, jobs)
    side.quiesce()
    stats = 1000 * statistics.median(timeit.repeat(side.app.stats, number=1, repeat=STATS_CALLS))
    with side.workers(1, queues=QUEUES) as workers:
        rate = len(jobs) / drain_seconds(side, workers, jobs)
    return {"jobs/s": rate, "pickup, ms": pickup, "stats, ms": stats}


def _grow(side: QueuetySide) -> None:
    pending = side.trial.scaled(PENDING_ROWS)
    match side.trial.case:
        case "ended-and-delayed":
            side.fill(side.trial.scaled(ENDED_ROWS), "done")
            side.fill(pending, "delayed")
        case "paused-queue":
            side.fill(pending, "ready", queue="paused")
        case "other-queue":
            side.fill(pending, "ready", queue="other")

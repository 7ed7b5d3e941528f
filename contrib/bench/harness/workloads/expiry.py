"""Whether a worker keeps working while a mass of unique jobs expires in an unserved queue."""

import time
from datetime import UTC, datetime

from harness.jobs import Filler
from harness.sides.queuety import QueuetySide
from harness.timing import batches, warm_up
from harness.traffic import flowing
from harness.trial import Figures

JOBS = 100_000
QUEUE = "unserved"
_PENDING = f"SELECT 1 FROM queuety_jobs WHERE status = 'ready' AND queue = '{QUEUE}' LIMIT 1"


def measure(side: QueuetySide) -> Figures:
    jobs = range(side.trial.scaled(JOBS))
    # The moment has passed, but only a worker cancels a job, so they all expire as it starts.
    ids = _push(side, jobs, expires=datetime.now(UTC))
    side.database.quiesce()
    launched = time.monotonic()
    with side.workers(1) as workers:
        warm_up(side, workers)
        with flowing(side, workers) as traffic:
            began = time.monotonic()
            workers.wait_until(
                lambda: traffic.started and not side.database.value(_PENDING),
                "the jobs to expire",
                seconds=240,
                every=0.25,
            )
            ended = time.monotonic()
            figures = {
                "seconds": ended - launched,
                "jobs/s meanwhile": traffic.started / (ended - began),
                "longest stall, s": traffic.longest_stall,
            }
    if (cancelled := side.app.stats(QUEUE).cancelled) != len(jobs):
        raise RuntimeError(f"{cancelled} of {len(jobs)} jobs were cancelled")
    if ids & _push(side, jobs, expires=None):
        raise RuntimeError("an expired job kept its unique key")
    return figures


def _push(side: QueuetySide, jobs: range, expires: datetime | None) -> set[int]:
    ids: set[int] = set()
    for batch in batches(jobs):
        fillers = [Filler(**payload) for payload in batch]
        ids.update(side.app.push_many(fillers, queue=QUEUE, unique=True, expires=expires))
    return ids

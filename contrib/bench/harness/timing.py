"""The two things that most workloads time: draining a backlog, and picking up a single job."""

import random
import time
from collections.abc import Iterator

from harness.processes import Family
from harness.sides.base import Side
from harness.stopwatch import Payload, have_started, payload, reset, start_times

BATCH = 1000
PUSH_GAP_SECONDS = (0.02, 0.06)


def batches(jobs: range) -> Iterator[list[Payload]]:
    for start in range(0, len(jobs), BATCH):
        yield [payload(n) for n in jobs[start : start + BATCH]]


def preload(side: Side, jobs: range, feature: str | None = None) -> None:
    """Push a backlog of no-op jobs, which may use a feature."""
    reset(jobs)
    for batch in batches(jobs):
        if feature:
            side.push_with(feature, batch)
        else:
            side.push_batch(batch)
    if side.trial.on_postgres:
        side.database.analyze()


def drain_seconds(side: Side, workers: Family, jobs: range) -> float:
    """The time from the first job's start until the last one's ending is stored."""
    workers.wait_until(lambda: have_started(jobs), "every job to start", seconds=240)
    if is_unsettled := side.unsettled():
        workers.wait_until(lambda: not is_unsettled(), "every job to end", every=0.002)
        ended = time.monotonic()
    else:
        ended = max(start_times(jobs))
    return ended - min(start_times(jobs))


def warm_up(side: Side, workers: Family) -> None:
    """Wait until the worker has run a job and gone idle."""
    first = range(1)
    reset(first)
    side.push_each([payload(0)])
    workers.wait_until(lambda: have_started(first), "the worker's first job")
    time.sleep(0.3)


def pickup_ms(side: Side, workers: Family, jobs: range) -> list[float]:
    """Push jobs at uneven intervals; for each, the time from before its push until it starts."""
    gaps = random.Random(0)
    pushed = []

    def paced() -> Iterator[Payload]:
        for n in jobs:
            time.sleep(gaps.uniform(*PUSH_GAP_SECONDS))
            pushed.append(time.monotonic())
            yield payload(n)

    reset(jobs)
    side.push_each(paced())
    workers.wait_until(lambda: have_started(jobs), "every job to start")
    return [1000 * (start - push) for start, push in zip(start_times(jobs), pushed, strict=True)]

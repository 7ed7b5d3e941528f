"""How fast a job's events are stored, and how soon followers in another process see them."""

import asyncio
import statistics
import time

from harness import emitting_jobs
from harness.emitting_jobs import Talk
from harness.processes import Family
from harness.sides.queuety import QueuetySide
from harness.trial import Figures
from queuety import Queuety, aio, events_of

BURST = 100_000
SECONDS = 5
# Jobs, followers of each, and events a second from each.
FOLLOWED = {"1-follower": (1, 1, 5_000), "1000-followers": (10, 100, 50)}
HEAD_START_SECONDS = 0.5
"""The jobs are delayed, so that the followers are waiting before the first event."""


def measure(side: QueuetySide) -> Figures:
    side.imports = emitting_jobs.__name__
    with side.workers(1, threads=10) as workers:
        _run(side, workers, Talk(count=1))
        figures = _burst(side, workers) if side.trial.case == "burst" else _followed(side)
    side.check_all_done()
    return figures


def _run(side: QueuetySide, workers: Family, job: Talk) -> int:
    job_id = side.app.push(job)
    workers.wait_until(lambda: side.app.get(job_id).state.ended, "the job to end", every=0.02)
    return job_id


def _burst(side: QueuetySide, workers: Family) -> Figures:
    count = side.trial.scaled(BURST)
    job_id = _run(side, workers, Talk(count=count))
    ended = time.monotonic()
    if len(events_of(side.app, job_id, count - 1)) != 1:
        raise RuntimeError(f"the job ended without {count} stored events")
    return {"events/s": count / (ended - events_of(side.app, job_id, limit=1)[0].value)}


def _followed(side: QueuetySide) -> Figures:
    jobs, followers, rate = FOLLOWED[side.trial.case]
    count = side.trial.scaled(SECONDS * rate)
    ids = side.app.push_many([Talk(count=count, gap=1 / rate)] * jobs, delay=HEAD_START_SECONDS)

    async def follow_all() -> list[list[float]]:
        return await asyncio.gather(*(_delays(side.app, id, count) for id in ids * followers))

    delays = sorted(1000 * delay for seen in asyncio.run(follow_all()) for delay in seen)
    return {
        "median delay, ms": statistics.median(delays),
        "99th percentile, ms": delays[len(delays) * 99 // 100],
        "worst delay, ms": delays[-1],
    }


async def _delays(app: Queuety, job_id: int, count: int) -> list[float]:
    delays = [time.monotonic() - event.value async for event in aio.follow(app, job_id)]
    if len(delays) != count:
        raise RuntimeError(f"a follower saw {len(delays)} of {count} events")
    return delays

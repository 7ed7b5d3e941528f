"""How many round trips to PostgreSQL a lock or a durable step adds to a single slow job."""

import time

import psycopg

from harness import feature_jobs
from harness.feature_jobs import Slow
from harness.processes import Family
from harness.proxy import ROUND_TRIP_SECONDS, proxy_to
from harness.sides.queuety import QueuetySide
from harness.trial import Figures

JOBS = {"plain": Slow(), "lock": Slow(locked=True), "step": Slow(steps=1), "steps": Slow(steps=3)}
# The quickest run counts, since a heartbeat or a new connection can only add time.
RUNS = 4


def measure(side: QueuetySide) -> Figures:
    side.imports = feature_jobs.__name__
    with proxy_to(side.trial.url, 0) as proxy, side.workers(1, url=proxy.url) as workers:
        near = _times(side, workers)
        proxy.round_trip = ROUND_TRIP_SECONDS
        far = _times(side, workers)
        round_trip = _round_trip(proxy.url)
    # Taking away the time without latency leaves only the time that was spent on the wire.
    trips = {kind: (far[kind] - near[kind]) / round_trip for kind in JOBS}
    added = {
        "a lock": trips["lock"] - trips["plain"],
        "a first step": trips["step"] - trips["plain"],
        "a further step": (trips["steps"] - trips["step"]) / 2,
    }
    return {
        "round trip, ms": 1000 * round_trip,
        **{f"round trips, {name}": round(2 * count) / 2 for name, count in added.items()},
    }


def _times(side: QueuetySide, workers: Family) -> dict[str, float]:
    return {
        kind: min(_seconds_until_done(side, workers, job) for _ in range(RUNS))
        for kind, job in JOBS.items()
    }


def _seconds_until_done(side: QueuetySide, workers: Family, job: Slow) -> float:
    time.sleep(4 * ROUND_TRIP_SECONDS)  # The worker looks for more work after each job.
    done = f"SELECT 1 FROM queuety_jobs WHERE id = {side.app.push(job)} AND status = 'done'"
    pushed = time.monotonic()
    workers.wait_until(lambda: side.database.value(done), "the job to end", every=0.001)
    return time.monotonic() - pushed


def _round_trip(url: str) -> float:
    times = []
    with psycopg.connect(url, autocommit=True) as connection:
        for _ in range(RUNS):
            began = time.monotonic()
            connection.execute("SELECT 1")
            times.append(time.monotonic() - began)
    return min(times)

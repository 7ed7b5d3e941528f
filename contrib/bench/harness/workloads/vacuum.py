"""How throughput falls while an open transaction keeps PostgreSQL from removing dead rows."""

import time
from contextlib import closing

from harness.database import Database
from harness.sides.base import Side
from harness.timing import warm_up
from harness.traffic import Traffic, flowing
from harness.trial import Figures

INTERVALS = 5


def measure(side: Side) -> Figures:
    seconds = side.trial.hold / INTERVALS
    with side.workers(1) as workers, closing(Database(side.trial)) as blocker:
        warm_up(side, workers)
        with flowing(side, workers) as traffic:
            workers.wait_until(lambda: traffic.started, "traffic to flow")
            before = _rate(traffic, seconds)
            blocker.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            blocker.execute("SELECT txid_current()")
            rates = [_rate(traffic, seconds) for _ in range(INTERVALS)]
    return {
        "jobs/s before": before,
        **{f"jobs/s, up to {n * seconds:g} s": rate for n, rate in enumerate(rates, start=1)},
        "% of before, at the end": 100 * rates[-1] / before,
    }


def _rate(traffic: Traffic, seconds: float) -> float:
    began, before = time.monotonic(), traffic.started
    time.sleep(seconds)
    return (traffic.started - before) / (time.monotonic() - began)

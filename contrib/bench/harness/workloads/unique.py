"""How much longer a bulk push takes when each job has a unique key."""

import time

from harness.sides.queuety import QueuetySide
from harness.stopwatch import payload
from harness.timing import batches
from harness.trial import Figures

JOBS = 10_000
KINDS = ("plain", "unique")


def measure(side: QueuetySide) -> Figures:
    jobs = range(side.trial.scaled(JOBS))
    seconds: Figures = dict.fromkeys(KINDS, 0)
    for kind in KINDS:
        side.push_with(kind, [payload(len(jobs))])  # First-use costs are not measured.
    for batch in batches(jobs):
        for kind in KINDS:
            began = time.monotonic()
            side.push_with(kind, batch)
            seconds[kind] += time.monotonic() - began
    rates = {f"{kind} jobs/s": len(jobs) / seconds[kind] for kind in KINDS}
    return rates | {"time, unique / plain": seconds["unique"] / seconds["plain"]}

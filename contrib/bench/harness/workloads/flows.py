"""Whether the cost of a batch's member stays the same as the batch grows."""

import time

from harness.jobs import Noop
from harness.sides.queuety import QueuetySide
from harness.stopwatch import payload
from harness.timing import drain_seconds
from harness.trial import Figures
from queuety import Batch

MEMBERS = {"1x": 10_000, "10x": 100_000}


def measure(side: QueuetySide) -> Figures:
    members = side.trial.scaled(MEMBERS[side.trial.case])
    batch = Batch([Noop(**payload(n)) for n in range(members)], then=Noop(**payload(members)))
    began = time.monotonic()
    with side.app:
        batch.dispatch()
    dispatch = time.monotonic() - began
    with side.workers(1) as workers:
        run = drain_seconds(side, workers, range(members + 1))  # The callback is the last.
    return {"dispatch, s": dispatch, "run, s": run, "seconds": dispatch + run}

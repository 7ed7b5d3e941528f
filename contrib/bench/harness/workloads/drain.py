"""How fast workers empty a backlog of no-op jobs."""

from harness.catalog import PROCESSES
from harness.sides.base import Side
from harness.timing import drain_seconds, preload
from harness.trial import Figures


def measure(side: Side) -> Figures:
    jobs = range(side.trial.scaled(side.entry.drain_jobs))
    preload(side, jobs)
    with side.workers(PROCESSES[side.trial.case]) as workers:
        return {"jobs/s": len(jobs) / drain_seconds(side, workers, jobs)}

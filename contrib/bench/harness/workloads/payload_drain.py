"""How fast workers empty a backlog of real payloads, decoding each into its type."""

from harness.catalog import PROCESSES
from harness.payloads import shape_of
from harness.sides.base import Side
from harness.timing import drain_seconds
from harness.trial import Figures


def measure(side: Side) -> Figures:
    shape = shape_of(side.trial)
    jobs = range(side.trial.scaled(min(shape.drain_jobs, side.entry.drain_jobs)))
    for batch in shape.batches(jobs):
        side.send_batch(batch)
    if side.trial.on_postgres:
        side.database.analyze()
    with side.workers(PROCESSES[side.trial.case.partition("/")[2]]) as workers:
        return {"jobs/s": len(jobs) / drain_seconds(side, workers, jobs)}

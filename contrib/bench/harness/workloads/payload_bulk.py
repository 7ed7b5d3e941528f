"""How fast one producer encodes and pushes real payloads, many to a call."""

import time

from harness.payloads import shape_of
from harness.sides.base import Side
from harness.trial import Figures


def measure(side: Side) -> Figures:
    shape = shape_of(side.trial)
    jobs = range(side.trial.scaled(shape.bulk_jobs))
    batches = shape.batches(jobs)
    side.send_batch(batches[0][:2])  # Connecting and first-use costs are not measured.
    began = time.monotonic()
    for batch in batches:
        side.send_batch(batch)
    return {"jobs/s": len(jobs) / (time.monotonic() - began)}

"""How fast one producer encodes and pushes real payloads, with a commit each."""

import time

from harness.payloads import shape_of
from harness.sides.base import Side
from harness.trial import Figures


def measure(side: Side) -> Figures:
    shape = shape_of(side.trial)
    values = shape.values(range(side.trial.scaled(shape.single_jobs)))
    side.send_each(values[:1])  # Connecting and first-use costs are not measured.
    began = time.monotonic()
    side.send_each(values)
    return {"jobs/s": len(values) / (time.monotonic() - began)}

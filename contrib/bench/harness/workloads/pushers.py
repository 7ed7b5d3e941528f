"""How fast 64 coroutines or threads of one process push single jobs, with no worker running."""

import time

from harness.sides.base import Side
from harness.stopwatch import payload
from harness.trial import Figures

JOBS = 12_800
PUSHERS = 64


def measure(side: Side) -> Figures:
    payloads = [payload(n) for n in range(side.trial.scaled(JOBS))]
    with side.pushers(PUSHERS) as push:
        push([[payload(0)] * 4] * PUSHERS)  # Connecting and first-use costs are not measured.
        began, cpu = time.monotonic(), time.process_time()
        push([payloads[n::PUSHERS] for n in range(PUSHERS)])
        seconds, cpu = time.monotonic() - began, time.process_time() - cpu
    return {
        "jobs/s": len(payloads) / seconds,
        "producer's CPU, µs a job": 1e6 * cpu / len(payloads),
    }

"""Whether `queues()` and `stats()` cost more with ten times the history."""

import statistics
import time
from collections.abc import Callable

from harness.big_tables import fill
from harness.sides.queuety import QueuetySide
from harness.trial import Figures

SIZES = (50_000, 500_000)
QUEUES = ("default", "mail")
CALLS = 51


def measure(side: QueuetySide) -> Figures:
    reports: dict[str, Callable[[], object]] = {"queues": side.app.queues, "stats": side.app.stats}
    figures, stored = dict[str, float](), 0
    for size in SIZES:
        more = (side.trial.scaled(size) - stored) // len(QUEUES)
        for queue in QUEUES:
            fill(side.database, more, "done", queue=queue)
            stored += more
        side.database.quiesce()
        if (done := side.app.stats().done) != stored:
            raise RuntimeError(f"stats counted {done} of {stored} jobs")
        figures |= {f"{name} at {size:,}, ms": _median_ms(call) for name, call in reports.items()}
    few, many = SIZES
    return figures | {
        f"{name}, ratio": figures[f"{name} at {many:,}, ms"] / figures[f"{name} at {few:,}, ms"]
        for name in reports
    }


def _median_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(CALLS):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)

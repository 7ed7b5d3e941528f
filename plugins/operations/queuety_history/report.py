"""The figures for each job name, as the page, the JSON API and the command give them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from queuety_core import Queuety
from queuety_history import cells
from queuety_history.summary import Summary

Order = Literal[
    "runs", "failed", "failure_rate", "wait_median", "wait_p95", "run_median", "run_p95"
]


@dataclass(frozen=True)
class Figures:
    """One row of the page. Durations are in seconds, and None if none was measured."""

    name: str | None
    """None for all the names that came after the history was full."""
    runs: int
    failed: int
    failure_rate: float
    wait_median: float | None
    wait_p95: float | None
    run_median: float | None
    run_p95: float | None

    @classmethod
    def of(cls, name: str, summary: Summary) -> "Figures":
        times = [part.percentile(at) for part in (summary.wait, summary.run) for at in (50, 95)]
        runs, failed = summary.runs, summary.failed
        return cls(None if name == cells.OTHER_NAMES else name, runs, failed, failed / runs, *times)


def report(app: Queuety, period: str, order: Order) -> dict[str, Any]:
    now, span = app.now(), cells.PERIODS[period]
    jobs = [Figures.of(*pair) for pair in sorted(cells.read(app, span, now).items())]
    jobs.sort(key=lambda figures: -(getattr(figures, order) or 0))
    since = datetime.fromtimestamp(span.since(now), UTC)
    return {"period": period, "order": order, "since": since, "jobs": jobs}

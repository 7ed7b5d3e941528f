"""The dashboard's page of jobs by name, and the same as JSON."""

import dataclasses
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from queuety_core import InvalidArgument
from queuety_dashboard import Page, Route, Text, Visit
from queuety_history import cells
from queuety_history.summary import Summary

_ORDERS = ("runs", "failed", "failure_rate", "wait_median", "wait_p95", "run_median", "run_p95")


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


def routes() -> list[Route]:
    return [Route("/history", _page, nav="History"), Route("/api/history", _json)]


def _page(visit: Visit) -> Page:
    extras = {"periods": cells.PERIODS, "most_names": cells.MOST_NAMES}
    return Page("queuety_history:history.html", _report(visit) | extras)


def _json(visit: Visit) -> Text:
    for key in visit.query.keys() - {"period", "order"}:
        raise InvalidArgument(f'There is no key "{key:.60}". There are: period, order.')
    report = _report(visit)
    report |= {
        "since": report["since"].isoformat(),
        "jobs": [*map(dataclasses.asdict, report["jobs"])],
    }
    return Text(json.dumps(report), "application/json")


def _report(visit: Visit) -> dict[str, Any]:
    period = cells.PERIODS[_choice(visit, "period", (*cells.PERIODS,))]
    order, driver = _choice(visit, "order", _ORDERS), visit.app.driver
    now = driver.now()
    jobs = [Figures.of(*pair) for pair in sorted(cells.read(driver, period, now).items())]
    jobs.sort(key=lambda figures: -(getattr(figures, order) or 0))
    since = datetime.fromtimestamp(period.since(now), UTC)
    return {"period": period.name, "order": order, "since": since, "jobs": jobs}


def _choice(visit: Visit, key: str, choices: tuple[str, ...]) -> str:
    if (value := visit.query.get(key, choices[0])) not in choices:
        raise InvalidArgument(f"{key} must be one of {', '.join(choices)}, not {value!r:.60}.")
    return value

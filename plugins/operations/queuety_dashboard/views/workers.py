"""Workers and what they run, limits in use, and plugins."""

from collections import defaultdict
from functools import partial

from queuety_core import JobRow, Query
from queuety_dashboard.contract import Page, Route, Visit
from queuety_dashboard.counts import MOST_LIMITS, Counts

_MOST_RUNNING = 10_000


def routes(counts: Counts) -> list[Route]:
    return [Route("/workers", partial(_show, counts), nav="Workers")]


def lost(rows: list[JobRow], now: float) -> list[JobRow]:
    """Return the running jobs whose lease has run out."""
    return [row for row in rows if (row.lease_until or now) < now]


def _show(counts: Counts, visit: Visit) -> Page:
    app, running = visit.app, defaultdict[str | None, list[JobRow]](list)
    claimed = Query(statuses=["processing"], order="id", limit=_MOST_RUNNING)
    rows, workers = app.select(claimed), app.workers()
    for row in rows:
        running[row.worker].append(row)
    context = {
        "workers": [(worker, running.pop(worker.id, [])) for worker in workers],
        "elsewhere": running,
        "lost": {row.worker for row in lost(rows, app.now())},
        "cut_at": _MOST_RUNNING if len(rows) == _MOST_RUNNING else None,
        "limits": counts.limits(),
        "most_limits": MOST_LIMITS,
        "plugins": app.plugins.installed(),
    }
    return Page("workers.html", context)

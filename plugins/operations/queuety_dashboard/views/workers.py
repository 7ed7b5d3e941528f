"""Workers and what they run, limits in use, and plugins."""

import re
from collections import defaultdict
from functools import partial

from queuety_core import JobRow, Query
from queuety_dashboard.contract import Page, Route, Visit
from queuety_dashboard.counts import MOST_LIMITS, Counts

_MOST_RUNNING = 10_000
# `process_next` claims as "host:pid", and sends no heartbeat. A worker's id has a third part.
_WORKER_ID = re.compile(r".+:[0-9]+:[0-9a-f]+")


def routes(counts: Counts) -> list[Route]:
    return [Route("/workers", partial(_show, counts), nav="Workers")]


def lost(rows: list[JobRow], alive: set[str], now: float) -> list[JobRow]:
    """Return the running jobs whose lease has run out, or whose worker's heartbeat has."""
    return [
        row
        for row in rows
        if (row.lease_until or now) < now
        or (row.worker not in alive and _WORKER_ID.fullmatch(row.worker or ""))
    ]


def _show(counts: Counts, visit: Visit) -> Page:
    app, running = visit.app, defaultdict[str | None, list[JobRow]](list)
    claimed = Query(statuses=["processing"], order="id", limit=_MOST_RUNNING)
    rows, workers = app.driver.select(claimed, bodies=False), app.workers()
    for row in rows:
        running[row.worker].append(row)
    alive = {worker.id for worker in workers}
    context = {
        "workers": [(worker, running.pop(worker.id, [])) for worker in workers],
        "elsewhere": running,
        "lost": {row.worker for row in lost(rows, alive, app.driver.now())},
        "cut_at": _MOST_RUNNING if len(rows) == _MOST_RUNNING else None,
        "limits": counts.limits(),
        "most_limits": MOST_LIMITS,
        "plugins": app.plugins.installed(),
    }
    return Page("workers.html", context)

"""The first page: counters, queues, the chart, and what runs next, now and last."""

import contextlib
import heapq
from collections.abc import Sequence
from functools import partial

from queuety_core import JobRecord, JobRow, Query, QueueInfo, Queuety
from queuety_dashboard.contract import Page, Route, Visit
from queuety_dashboard.counts import Tallies, total
from queuety_dashboard.inputs import whole_number

_SHOWN = 10
_ROWS_PER_QUERY = 1000  # About how many rows can be sorted in the time of one more query.
_LONGEST_RUNNING = Query(statuses=["processing"], order="id", limit=_SHOWN)


def routes(tallies: Tallies) -> list[Route]:
    return [Route("/", partial(_overview, tallies), nav="Overview")]


def _overview(tallies: Tallies, visit: Visit) -> Page:
    app, deadline = visit.app, tallies.deadline()
    queues = tallies.queues(patient=False)
    context = {
        "queues": queues,
        "stats": total(queues),
        "ran": _ran(visit),
        "pending": _records(app, _next_up(app, queues)),
        "running": _records(app, _select(app, _LONGEST_RUNNING)),
        "done": _records(app, _last_done(app, queues)),
        "chart": tallies.chart_by(deadline),
    }
    return Page("overview.html", context)


def _ran(visit: Visit) -> JobRecord | None:
    """Return the job that "Process next job" has just run."""
    with contextlib.suppress(LookupError):
        return visit.app.get(whole_number(visit.query["ran"], "ran"))
    return None


def _next_up(app: Queuety, queues: list[QueueInfo]) -> list[JobRow]:
    """Ask in the order of each index, so that a backlog's size costs nothing."""
    ready = [queue for queue in queues if queue.stats.ready]
    heads = [
        _select(app, Query(statuses=["ready"], queue=queue.name, order="priority", limit=_SHOWN))
        for queue in heapq.nlargest(_SHOWN, ready, key=lambda queue: queue.oldest_wait or 0)
    ]
    rows = list(heapq.merge(*heads, key=lambda row: row.available_at))
    for later in (
        Query(statuses=["delayed"], order="due", limit=_SHOWN),
        Query(statuses=["waiting"], limit=_SHOWN),
    ):
        rows += _select(app, later) if len(rows) < _SHOWN else []
    return rows[:_SHOWN]


def _last_done(app: Queuety, queues: list[QueueInfo]) -> list[JobRow]:
    """The index has each queue's in order, but many small queues are cheaper to sort together."""
    names: Sequence[str | None] = [queue.name for queue in queues if queue.stats.done]
    if total(queues).done < _ROWS_PER_QUERY * len(names):
        names = [None]
    asked = [Query(statuses=["done"], queue=name, order="ended", limit=_SHOWN) for name in names]
    rows = [row for query in asked for row in _select(app, query)]
    return heapq.nlargest(_SHOWN, rows, key=lambda row: (row.finished_at or 0, row.id))


def _select(app: Queuety, query: Query) -> list[JobRow]:
    return app.driver.select(query, bodies=False)


def _records(app: Queuety, rows: Sequence[JobRow]) -> list[JobRecord]:
    found = {job.id: job for job in app.jobs(ids=[row.id for row in rows])} if rows else {}
    return [found[row.id] for row in rows if row.id in found]

"""The first page: counters, queues, the chart, and what runs next, now and last."""

import contextlib
import heapq
from collections.abc import Sequence
from functools import partial

from queuety_core import JobRecord, JobRow, Query, QueueInfo, Queuety
from queuety_dashboard.contract import Page, Route, Visit
from queuety_dashboard.counts import Counts
from queuety_dashboard.inputs import whole_number
from queuety_dashboard.views.workers import lost
from queuety_search import total_stats

_SHOWN = 10
_ROWS_PER_QUERY = 1000  # About how many rows can be sorted in the time of one more query.
_LONGEST_RUNNING = Query(statuses=["processing"], order="id", limit=_SHOWN)


def routes(counts: Counts) -> list[Route]:
    return [Route("/", partial(_overview, counts), nav="Overview")]


def _overview(counts: Counts, visit: Visit) -> Page:
    app, deadline = visit.app, counts.deadline()
    queues, split = counts.split_by(deadline, counts.queues(wait=False))
    running = app.select(_LONGEST_RUNNING)
    context = {
        "chosen": visit.query.get("queue", ""),
        "lost": _ids(lost(running, app.now())),
        "queues": queues,
        "stats": total_stats(queues),
        "split": split,
        "ran": _ran(visit),
        "pending": _ids(_next_up(app, queues)),
        "running": _ids(running),
        "done": _ids(_last_done(app, queues)),
        "chart": counts.chart_by(deadline),
    }
    return Page("overview.html", context)


def _ran(visit: Visit) -> JobRecord | None:
    """Return the job that "Process next job" has just run."""
    with contextlib.suppress(LookupError):
        return visit.app.get(whole_number(visit.query["ran"], "ran"))
    return None


def _next_up(app: Queuety, queues: list[QueueInfo]) -> list[JobRow]:
    """Return the next jobs to run. Each query follows an index, so a backlog is never sorted."""
    ready = [queue for queue in queues if queue.stats.ready]
    heads = [
        app.select(Query(statuses=["ready"], queue=queue.name, order="priority", limit=_SHOWN))
        for queue in heapq.nlargest(_SHOWN, ready, key=lambda queue: queue.oldest_wait or 0)
    ]
    rows = list(heapq.merge(*heads, key=lambda row: row.available_at))
    for later in (
        Query(statuses=["delayed"], order="due", limit=_SHOWN),
        Query(statuses=["waiting"], limit=_SHOWN),
    ):
        rows += app.select(later) if len(rows) < _SHOWN else []
    return rows[:_SHOWN]


def _last_done(app: Queuety, queues: list[QueueInfo]) -> list[JobRow]:
    """Ask each queue's index in turn, unless the queues are so small that one sort is faster."""
    names: Sequence[str | None] = [queue.name for queue in queues if queue.stats.done]
    if total_stats(queues).done < _ROWS_PER_QUERY * len(names):
        names = [None]
    asked = [Query(statuses=["done"], queue=name, order="ended", limit=_SHOWN) for name in names]
    rows = [row for query in asked for row in app.select(query)]
    return heapq.nlargest(_SHOWN, rows, key=lambda row: (row.finished_at or 0, row.id))


def _ids(rows: Sequence[JobRow]) -> list[int]:
    return [row.id for row in rows]

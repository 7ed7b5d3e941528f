"""The groups that fill each queue, and how near they are to their caps."""

from functools import partial

from queuety_dashboard.contract import Page, Route, Visit
from queuety_dashboard.counts import MOST_GROUPS, Counts

_SHOWN_OF_EACH = 10


def routes(counts: Counts) -> list[Route]:
    return [Route("/groups", partial(_show, counts), nav="Groups")]


def _show(counts: Counts, visit: Visit) -> Page:
    chosen = visit.query.get("queue") or None
    queues, groups = counts.queues(wait=False), counts.groups()
    workers = visit.app.workers()
    capped = {name for worker in workers for name in worker.local_concurrency}
    shown = [
        (queue, groups[queue.name])
        for queue in queues
        if chosen in (None, queue.name)
        and any(
            it.name or any(it.caps) or queue.name in capped for it in groups.get(queue.name, ())
        )
    ]
    most = MOST_GROUPS if chosen else _SHOWN_OF_EACH
    return Page(
        "groups.html", {"queues": shown, "workers": workers, "chosen": chosen, "most": most}
    )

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
    shown = [
        (queue, groups[queue.name])
        for queue in queues
        if chosen in (None, queue.name)
        and any(group.name or any(group.caps) for group in groups.get(queue.name, ()))
    ]
    most = MOST_GROUPS if chosen else _SHOWN_OF_EACH
    return Page("groups.html", {"queues": shown, "chosen": chosen, "most": most})

"""Describes a queue's groups, and the caps that hold for them."""

import heapq

from queuety_core import WORKER, Caps, JobRow, Query, Queuety, as_integer, as_name
from queuety_search.records import GroupInfo


def _caps_of(app: Queuety, queue: str) -> Caps:
    """Return the caps that a live worker of the queue enforces, or else those configured here."""
    for beat in app.scan(WORKER).values():
        if queue in beat["queues"] and (appd := beat.get("caps", {}).get(queue)):
            return Caps._make(map(appd.get, Caps._fields))
    table = app.settings.queue.get(queue)
    return Caps(table.concurrency, table.group_concurrency) if table else Caps()


def groups(app: Queuety, queue: str = "default", limit: int = 100) -> list[GroupInfo]:
    queue, limit = as_name(queue, "queue"), as_integer(limit, "limit")
    caps = _caps_of(app, queue)
    counts = app.count(Query(statuses=["ready", "processing"], queue=queue), ["group", "status"])
    found = [
        GroupInfo(
            name,
            counts.get((name, "ready"), 0),
            counts.get((name, "processing"), 0),
            caps if name else Caps(caps.concurrency),
        )
        for name in {name for name, _ in counts}
    ]
    return heapq.nsmallest(limit, found, lambda it: (-it.running, -it.ready, it.name or ""))


def full_cap(app: Queuety, row: JobRow) -> str | None:
    """Say which cap keeps a job from being claimed, if any does."""
    caps, table = _caps_of(app, row.queue), f"[queue.{row.queue}]"

    def reaches(cap: int, group: str | None = None) -> bool:
        running = Query(statuses=["processing"], queue=row.queue, group=group)
        return sum(app.count(running, ["status"]).values()) >= cap

    cap, group = caps.group_concurrency, row.group
    if cap and group and reaches(cap, group):
        return f'Its group "{group}" is at its cap: {table} has group_concurrency = {cap}.'
    if (cap := caps.concurrency) and reaches(cap):
        return f"Its queue is at its cap: {table} has concurrency = {cap}."
    return None

"""Describes a queue's groups, and the caps that hold for them."""

import heapq

from queuety_core import WORKER, Caps, JobRow, Query, Queuety, as_integer, as_name
from queuety_search.records import GroupInfo
from queuety_search.runnable import Runnable


def _caps_of(app: Queuety, queue: str) -> Caps:
    """Return the caps that are in force. Each worker keeps to its own, so the loosest counts."""
    if not app.is_shared:  # Only this app can run its jobs.
        table = app.settings.queue.get(queue)
        return Caps(table.concurrency, table.group_concurrency) if table else Caps()
    beats = [beat for beat in app.scan(WORKER).values() if queue in beat["queues"]]
    of_workers = [Caps(**beat.get("caps", {}).get(queue, {})) for beat in beats]
    return Caps(*(None if None in caps else max(caps) for caps in zip(*of_workers, strict=True)))


def groups(app: Queuety, queue: str = "default", limit: int = 100) -> list[GroupInfo]:
    queue, limit = as_name(queue, "queue"), as_integer(limit, "limit")
    caps, parked = _caps_of(app, queue), Runnable(app).count_parked(["group"], queue)
    counts = app.count(Query(statuses=["ready", "processing"], queue=queue), ["group", "status"])
    found = [
        GroupInfo(
            name,
            counts.get((name, "ready"), 0) + parked[(name,)],
            counts.get((name, "processing"), 0),
            caps if name else Caps(caps.concurrency),
        )
        for name in {key[0] for key in (*counts, *parked)}
    ]
    return heapq.nsmallest(
        limit, found, lambda it: (-it.running - it.ready, -it.running, it.name or "")
    )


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
    if cap := _filled_local_cap(app, row.queue):
        return f"Each worker keeps to a cap: {table} has local_concurrency = {cap}."
    return None


def _filled_local_cap(app: Queuety, queue: str) -> int | None:
    """Return the loosest local cap, if each worker of the queue has one, and that many jobs."""
    caps = {
        key.removeprefix(WORKER): beat.get("local_caps", {}).get(queue)
        for key, beat in app.scan(WORKER).items()
        if queue in beat["queues"]
    }
    for worker, cap in caps.items():
        running = Query(statuses=["processing"], queue=queue, worker=worker)
        if not cap or sum(app.count(running, ["status"]).values()) < cap:
            return None
    return max(caps.values(), default=None)

"""Groups and caps as the kernel sees them. The driver's claim is what enforces them."""

import heapq
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from queuety_core.base.arguments import as_integer, as_name
from queuety_core.base.errors import suggestion
from queuety_core.model.groups import Caps, GroupInfo
from queuety_core.model.keys import WORKER
from queuety_core.model.rows import LIVE, JobRow, Query
from queuety_core.protocols import Store
from queuety_core.storage import reports
from queuety_core.storage.cells import live_values, scan

if TYPE_CHECKING:
    from queuety_core.config.settings import Settings


def caps_in(settings: "Settings") -> dict[str, Caps]:
    """Return the caps of each queue that has any."""
    tables = settings.queue.items()
    caps = {queue: Caps(table.concurrency, table.group_concurrency) for queue, table in tables}
    return {queue: found for queue, found in caps.items() if any(found)}


def unserved_tables(store: Store, settings: "Settings", queues: Iterable[str]) -> list[str]:
    """Warn of each `[queue.NAME]` whose name nothing else uses, since it may be mistyped."""
    served = set(queues)
    if settings.queue.keys() <= served:
        return []
    served.update(queue for worker in reports.workers(store) for queue in worker.queues)
    return [
        f"[queue.{queue}] names a queue that has no worker and no jobs.{suggestion(queue, served)}"
        for queue in sorted(settings.queue.keys() - served)
        if not store.select(Query(statuses=LIVE, queue=queue, limit=1), bodies=False)
    ]


def for_heartbeat(caps: Mapping[str, Caps]) -> dict[str, Any]:
    """Return what a worker adds to its heartbeat, so that any process can name its caps."""
    return {"caps": {queue: found._asdict() for queue, found in caps.items()}} if caps else {}


def caps_of(store: Store, queue: str, configured: Mapping[str, Caps]) -> Caps:
    """Return the caps that a live worker of the queue enforces, or else those configured here."""
    for beat in live_values(scan(store, WORKER), 0).values():
        if queue in beat["queues"] and (stored := beat.get("caps", {}).get(queue)):
            return Caps._make(map(stored.get, Caps._fields))
    return configured.get(queue, Caps())


def describe(store: Store, queue: str, limit: int, settings: "Settings") -> list[GroupInfo]:
    queue, limit = as_name(queue, "queue"), as_integer(limit, "limit")
    caps = caps_of(store, queue, caps_in(settings))
    counts = store.count(Query(statuses=["ready", "processing"], queue=queue), ["group", "status"])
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


def full_cap(store: Store, row: JobRow, configured: Mapping[str, Caps]) -> str | None:
    """Say which cap keeps a job from being claimed, if any does."""
    caps, table = caps_of(store, row.queue, configured), f"[queue.{row.queue}]"

    def reaches(cap: int, group: str | None = None) -> bool:
        running = Query(statuses=["processing"], queue=row.queue, group=group)
        return sum(store.count(running, ["status"]).values()) >= cap

    cap, group = caps.group_concurrency, row.group
    if cap and group and reaches(cap, group):
        return f'Its group "{group}" is at its cap: {table} has group_concurrency = {cap}.'
    if (cap := caps.concurrency) and reaches(cap):
        return f"Its queue is at its cap: {table} has concurrency = {cap}."
    return None

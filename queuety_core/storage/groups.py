"""Groups and caps as the kernel sees them. The driver's claim is what enforces them."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from queuety_core.base.arguments import as_integer, as_name
from queuety_core.base.errors import ConfigError, suggestion
from queuety_core.model.groups import Caps, GroupInfo, GroupQuery
from queuety_core.model.keys import WORKER
from queuety_core.model.meta import group_in
from queuety_core.model.rows import LIVE, Claim, JobRow, Query
from queuety_core.protocols import Driver, GroupClaimer, Store
from queuety_core.storage import reports
from queuety_core.storage.cells import live_values, scan

if TYPE_CHECKING:
    from queuety_core.config.settings import Settings


def supports_groups(store: Store) -> bool:
    return hasattr(store, "supports_groups") and cast(GroupClaimer, store).supports_groups()


def in_group(store: Store, query: Query, group: str) -> GroupQuery | None:
    """Narrow a query to one group, or return None if the store cannot select by group."""
    conditions: dict[str, Any] = vars(query) | {"group": group}
    return GroupQuery(**conditions) if supports_groups(store) else None


def caps_in(settings: "Settings") -> dict[str, Caps]:
    """Return the caps of each queue that has any."""
    tables = settings.queue.items()
    caps = {queue: Caps(table.concurrency, table.group_concurrency) for queue, table in tables}
    return {queue: found for queue, found in caps.items() if any(found)}


def check_caps(driver: Driver, caps: Mapping[str, Caps]) -> None:
    """Raise `ConfigError` if there are caps that the driver would not enforce."""
    if not caps or supports_groups(driver):
        return
    queue, first = next(iter(caps.items()))
    setting = f"[queue.{queue}] {'concurrency' if first.concurrency else 'group_concurrency'}"
    if hasattr(driver, "supports_groups") and driver.schema_sql(1):
        raise ConfigError(
            f"{setting} needs a newer schema than {driver.location} has. "
            'Run "queuety migrate" as the owner of the tables.'
        )
    raise ConfigError(
        f"{setting} cannot be enforced, since the driver of {driver.location} does not support "
        "caps. Remove the setting, or use a driver that does."
    )


def claim_capped(
    driver: Driver, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps
) -> list[Claim]:
    check_caps(driver, {queue: caps})
    return cast(GroupClaimer, driver).claim_capped(queue, limit, token, worker, lease, caps)


def unserved_tables(store: Store, settings: "Settings") -> list[str]:
    """Warn of each `[queue.NAME]` whose name nothing else uses, since it may be mistyped."""
    served = set(settings.worker.queues)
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
    if not supports_groups(store):
        return []
    caps = caps_of(store, queue, caps_in(settings))
    return [
        dataclasses.replace(info, caps=caps if info.name else Caps(caps.concurrency))
        for info in cast(GroupClaimer, store).count_groups(queue, limit)
    ]


def full_cap(store: Store, row: JobRow, configured: Mapping[str, Caps]) -> str | None:
    """Say which cap keeps a job from being claimed, if any does."""
    caps, table = caps_of(store, row.queue, configured), f"[queue.{row.queue}]"
    running = Query(statuses=["processing"], queue=row.queue)

    def reaches(query: Query | None, cap: int) -> bool:
        return query is not None and sum(store.count(query, ["status"]).values()) >= cap

    cap, group = caps.group_concurrency, group_in(row.meta)
    if cap and group and reaches(in_group(store, running, group), cap):
        return f'Its group "{group}" is at its cap: {table} has group_concurrency = {cap}.'
    if (cap := caps.concurrency) and reaches(running, cap):
        return f"Its queue is at its cap: {table} has concurrency = {cap}."
    return None

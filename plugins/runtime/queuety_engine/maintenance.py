"""Timers, rescue and pruning. Any number of workers may do each at the same time."""

import json
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from queuety_core import (
    NEEDS,
    PARKED,
    DatabaseUnavailable,
    JobRow,
    Query,
    Queuety,
    SchemaError,
    Transaction,
    unknown_job_keys,
)
from queuety_engine.lapsed_leases import LapsedLeases
from queuety_engine.sweeps import Sweep, new_sweeps
from queuety_engine.timers import RETRY_SECONDS

log = logging.getLogger("queuety")

BATCH = 1000

_LEFT_SECONDS = 1.0


def expire(app: Queuety, is_timer: Callable[[str], bool]) -> dict[str, Any]:
    """Make due jobs ready, see to expired cells, and return the values of those that are timers."""

    def work(tx: Transaction) -> dict[str, Any]:
        store, now = tx.store, tx.store.now()
        store.wake(Query(statuses=["delayed"], available_by=now, limit=10 * BATCH))
        keys = [cell.key for cell in store.scan_cells("", limit=BATCH, expired_by=now)]
        tx.cells.lock(keys := tx.expire(keys))
        due = {}
        for cell in map(tx.cells.cell, keys):
            if cell.value and (cell.expires_at is None or cell.expires_at > now):
                continue  # It was set anew before we had its lock.
            if cell.value and is_timer(cell.key):
                due[cell.key] = json.loads(cell.value)
                tx.cells.write(cell.key, cell.value, now + RETRY_SECONDS)
            elif cell.value and _needs_another_worker(app, cell.value):
                tx.cells.write(cell.key, cell.value, now + _LEFT_SECONDS)
            else:
                tx.cells.write(cell.key, None)
        return due

    return app.transact(work, detached=True)


def _needs_another_worker(app: Queuety, text: str) -> bool:
    """Whether a cell names a plugin that must see it expire, and that is not loaded here."""
    value = json.loads(text) if NEEDS in text else None
    names = value.get(NEEDS) if isinstance(value, dict) else None
    return isinstance(names, list) and not app.plugins.loaded.issuperset(map(str, names))


def wake_known(app: Queuety, names: Collection[str]) -> int:
    """Wake the jobs that were parked by a worker that did not know these names."""
    keys = unknown_job_keys(names)
    if not app.driver.select(Query(statuses=PARKED, wait_keys=keys, limit=1), bodies=False):
        return 0
    parked = Query(statuses=PARKED, wait_keys=keys, limit=10 * BATCH)
    return app.transact(lambda tx: tx.store.wake(parked), detached=True)


def rescue(app: Queuety, lease_by: float, leases: LapsedLeases | None = None) -> list[JobRow]:
    """Take back the jobs whose lease had run out by `lease_by`."""
    lapsed = Query(statuses=["processing"], lease_by=lease_by, order="id", limit=BATCH)
    rescued: list[JobRow] = []
    while app.driver.count(lapsed, ["status"]):
        page = app.driver.select(lapsed, bodies=False)
        rescued += _rescue(app, lapsed, leases or LapsedLeases())
        if len(page) < BATCH:
            break
        lapsed = replace(lapsed, after=page[-1].id)  # Those that are left must not hide the rest.
    return rescued


def rescue_once(app: Queuety, lapsed: Query, leases: LapsedLeases) -> list[JobRow]:
    def work(tx: Transaction) -> list[JobRow]:
        rows = tx.store.select(lapsed, lock="skip")
        return tx.take_back(leases.lost(tx.store, rows, lapsed.lease_by or 0))

    return app.transact(work, detached=True)


def _rescue(app: Queuety, lapsed: Query, leases: LapsedLeases) -> list[JobRow]:
    """A plugin's hook may raise at one job's ending, which must not leave the others lost."""
    try:
        return rescue_once(app, lapsed, leases)
    except (DatabaseUnavailable, SchemaError):
        raise
    except Exception:
        if lapsed.ids:
            log.exception("Job %d could not be rescued.", *lapsed.ids)
            return []
    singly = [replace(lapsed, ids=[row.id]) for row in app.driver.select(lapsed, bodies=False)]
    return [row for query in singly for row in _rescue(app, query, leases)]


def prune(
    app: Queuety,
    retention: float,
    most: int = BATCH,
    *,
    look_first: bool = True,
    sweeps: Sequence[Sweep] = (),
) -> bool:
    """Delete a batch of jobs that are past their retention, and return whether more may be.

    Looking first spares an idle database a write transaction, and costs a busy one a search.
    Give the same `sweeps` each time, to get past the jobs that plugins keep.
    """
    cutoff = app.driver.now() - retention
    old = {sweep: sweep.query(cutoff, most) for sweep in sweeps or new_sweeps(retention)}
    wanted = {
        sweep: query
        for sweep, query in old.items()
        if not look_first or app.driver.select(replace(query, limit=1), bodies=False)
    }

    def work(tx: Transaction) -> tuple[dict[Sweep, list[JobRow]], Collection[int]]:
        # Skipping what another worker has locked lets the workers share the pruning.
        found = {s: tx.store.select(q, lock="skip", bodies=False) for s, q in wanted.items()}
        return found, tx.prune([row for rows in found.values() for row in rows])

    found, kept = app.transact(work, detached=True) if wanted else ({}, set())
    has_more = [sweep.advance(query, found.get(sweep, []), kept) for sweep, query in old.items()]
    return any(has_more)

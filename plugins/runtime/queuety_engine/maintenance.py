"""Timers, rescue and pruning. Any number of workers may do each at the same time."""

import json
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from queuety_core.base.errors import DatabaseUnavailable, SchemaError
from queuety_core.model.keys import FAILED_HOOK, UNKNOWN_JOB
from queuety_core.model.rows import PARKED, JobRow, Query
from queuety_core.storage import settling, timers
from queuety_core.storage.cells import is_live
from queuety_core.storage.database import Database
from queuety_core.storage.lapsed_leases import LapsedLeases
from queuety_core.storage.sweeps import Sweep, new_sweeps
from queuety_core.storage.unit_of_work import KeyEvent, UnitOfWork

log = logging.getLogger("queuety")

BATCH = 1000


def expire(database: Database, is_timer: Callable[[str], bool]) -> dict[str, Any]:
    """Make due jobs ready, see to expired cells, and return the values of those that are timers."""

    def work(unit: UnitOfWork) -> dict[str, Any]:
        store, now = unit.store, unit.store.now()
        store.wake(Query(statuses=["delayed"], available_by=now, limit=10 * BATCH))
        keys = [cell.key for cell in store.scan_cells("", limit=BATCH, expired_by=now)]
        unit.cells.lock(keys)
        unit.notice([KeyEvent("expired", key) for key in keys if unit.is_kept(key)])
        due = {}
        for cell in map(unit.cells.cell, keys):
            if unit.is_kept(cell.key) or is_live(cell, now):
                continue
            if cell.value and is_timer(cell.key):
                due[cell.key] = json.loads(cell.value)
                unit.cells.write(cell.key, cell.value, now + timers.RETRY_SECONDS)
            else:
                unit.cells.write(cell.key, None)
        return due

    return database.transact(work)


def wake_known(database: Database, names: Collection[str]) -> int:
    """Wake the jobs that were parked by a worker that did not know these names."""
    keys = [UNKNOWN_JOB + name + suffix for name in names for suffix in ("", FAILED_HOOK)]
    if not database.driver.select(Query(statuses=PARKED, wait_keys=keys, limit=1), bodies=False):
        return 0
    parked = Query(statuses=PARKED, wait_keys=keys, limit=10 * BATCH)
    return database.transact(lambda unit: unit.store.wake(parked))


def rescue(database: Database, lease_by: float, leases: LapsedLeases | None = None) -> list[JobRow]:
    """Take back the jobs whose lease had run out by `lease_by`."""
    lapsed = Query(statuses=["processing"], lease_by=lease_by, order="id", limit=BATCH)
    rescued: list[JobRow] = []
    while database.driver.count(lapsed, ["status"]):
        page = database.driver.select(lapsed, bodies=False)
        rescued += _rescue(database, lapsed, leases or LapsedLeases())
        if len(page) < BATCH:
            break
        lapsed = replace(lapsed, after=page[-1].id)  # Those that are left must not hide the rest.
    return rescued


def _rescue(database: Database, lapsed: Query, leases: LapsedLeases) -> list[JobRow]:
    """A plugin's hook may raise at one job's ending, which must not leave the others lost."""
    try:
        return database.transact(lambda unit: settling.rescue(unit, lapsed, leases))
    except (DatabaseUnavailable, SchemaError):
        raise
    except Exception:
        if lapsed.ids:
            log.exception("Job %d could not be rescued.", *lapsed.ids)
            return []
    singly = [replace(lapsed, ids=[row.id]) for row in database.driver.select(lapsed, bodies=False)]
    return [row for query in singly for row in _rescue(database, query, leases)]


def prune(
    database: Database,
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
    cutoff = database.driver.now() - retention
    old = {sweep: sweep.query(cutoff, most) for sweep in sweeps or new_sweeps(retention)}
    wanted = {
        sweep: query
        for sweep, query in old.items()
        if not look_first or database.driver.select(replace(query, limit=1), bodies=False)
    }

    def work(unit: UnitOfWork) -> tuple[dict[Sweep, list[JobRow]], set[int]]:
        # Skipping what another worker has locked lets the workers share the pruning.
        found = {s: unit.store.select(q, lock="skip", bodies=False) for s, q in wanted.items()}
        return found, settling.prune(unit, [row for rows in found.values() for row in rows])

    found, kept = database.transact(work) if wanted else ({}, set())
    has_more = [sweep.advance(query, found.get(sweep, []), kept) for sweep, query in old.items()]
    return any(has_more)

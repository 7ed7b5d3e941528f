"""The work that the passing of time calls for. All of it is safe on many workers at once."""

import logging
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from queuety_core.base.errors import DatabaseUnavailable, SchemaError
from queuety_core.model.outcomes import FAILED_HOOK, UNKNOWN
from queuety_core.model.rows import PARKED, JobRow, Query, Status
from queuety_core.storage import settling
from queuety_core.storage.cells import is_live
from queuety_core.storage.limit_state import GATE
from queuety_core.storage.transaction import transact
from queuety_core.storage.unit_of_work import Ledger

if TYPE_CHECKING:
    from queuety_core.app.queuety import Queuety

log = logging.getLogger("queuety")

BATCH = 1000

_PRUNED: tuple[Status, ...] = ("done", "skipped", "cancelled")


def tend(app: "Queuety") -> None:
    """Make due jobs ready, wake the waiters of keys whose timer has run, and drop old cells."""

    def work(ledger: Ledger) -> None:
        store, now = ledger.store, ledger.store.now()
        store.wake(Query(statuses=["delayed"], available_by=now, limit=10 * BATCH))
        keys = [cell.key for cell in store.scan_cells("", limit=BATCH, expired_by=now)]
        ledger.cells.lock(keys)
        for gate in ledger.gates(key for key in keys if key.startswith(GATE)).values():
            gate.stirred = True
        for key in keys:
            if not key.startswith(GATE) and not is_live(ledger.cells.cell(key), now):
                ledger.cells.write(key, None)

    transact(app, work)


def wake_known(app: "Queuety", names: Collection[str]) -> int:
    """Wake the jobs that were parked by a worker that did not know these names."""
    keys = [UNKNOWN + name + suffix for name in names for suffix in ("", FAILED_HOOK)]
    if not app.driver.select(Query(statuses=PARKED, wait_keys=keys, limit=1), bodies=False):
        return 0
    parked = Query(statuses=PARKED, wait_keys=keys, limit=10 * BATCH)
    return transact(app, lambda ledger: ledger.store.wake(parked))


def rescue(app: "Queuety", lease_by: float) -> list[JobRow]:
    """Take back the jobs whose lease had run out by `lease_by`."""
    lapsed = Query(statuses=["processing"], lease_by=lease_by, order="id", limit=BATCH)
    rescued: list[JobRow] = []
    while app.driver.count(lapsed, ["status"]):
        batch = _rescue(app, lapsed)
        rescued += batch
        if len(batch) < BATCH:
            break
    return rescued


def _rescue(app: "Queuety", lapsed: Query) -> list[JobRow]:
    """A plugin's hook may raise at one job's ending, which must not leave the others lost."""
    try:
        return transact(app, lambda ledger: settling.rescue(ledger, lapsed))
    except (DatabaseUnavailable, SchemaError):
        raise
    except Exception:
        if lapsed.ids:
            log.exception("Job %d could not be rescued.", *lapsed.ids)
            return []
    singly = [replace(lapsed, ids=[row.id]) for row in app.driver.select(lapsed, bodies=False)]
    return [row for query in singly for row in _rescue(app, query)]


def prune(app: "Queuety", most: int = BATCH, *, look_first: bool = True) -> bool:
    """Delete a batch of jobs that are past their retention, and return whether more may be.

    Looking first spares an idle database a write transaction, and costs a busy one a search.
    """
    cutoff = app.driver.now() - app.settings.retention
    old = [Query(statuses=[status], ended_by=cutoff, limit=most) for status in _PRUNED]
    if look_first:
        old = [query for query in old if app.driver.select(replace(query, limit=1), bodies=False)]

    def work(ledger: Ledger) -> bool:
        # Skipping what another worker has locked lets the workers share the pruning.
        rows = [row for one in old for row in ledger.store.select(one, lock="skip", bodies=False)]
        return len(settling.remove(ledger, rows)) >= most

    return bool(old) and transact(app, work)

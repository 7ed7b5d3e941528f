"""Brings a flow up to date when its jobs were changed by a process without this plugin.

Such a process calls none of our hooks, so the flow would wait for ever for a job that has ended.
Workers therefore compare flows with their jobs, a page at a time, and make the missed updates.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from queuety_core import Change, Query, Queuety, State, Transaction
from queuety_flows import job_updates, pruning
from queuety_flows.meta_keys import FLOW, PART
from queuety_flows.part_store import PartStore, chunks, large_chunk_size
from queuety_flows.parts import ALL_CELLS, ROOTS, UNSUCCESSFUL, Part, PartId, inverted_id
from queuety_flows.rules import Propagation

log = logging.getLogger("queuety.flows")

_PAGE = 1000
_PAUSE = 1.0
_PRUNING_LAG = 3600

_ADVICE = 'Every worker and command needs the plugin "flows": check their disable_plugins.'


class _Mismatch(NamedTuple):
    """A part that disagrees with its job."""

    part: Part
    job_state: State | None
    """None if the job has been deleted."""


class Maintenance:
    """A worker's chore: removes deleted flows' cells, and repairs flows that missed a change."""

    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._pages: Iterator[Sequence[PartId]] = iter(())
        self._next: Sequence[PartId] | None = None

    def run(self) -> float | None:
        """Do a bounded piece of work. If more remains, return the pause before the next."""
        if not self._app.scan(ALL_CELLS, limit=1):
            return None
        if (pause := pruning.empty_trash(self._app)) is not None:
            return pause
        page, self._next = self._next, None
        if page is None:
            self._pages = _pages(self._app)
            page = next(self._pages)
        # Read ahead first: a page that always fails must not hide the flows after it.
        self._next = next(self._pages, None)
        if stale := _stale(self._app, page):
            for flow in self._app.transact(lambda tx: _repair(tx, stale)):
                log.warning("Repaired flow %s, which had missed a job's change. %s", flow, _ADVICE)
        return None if self._next is None else _PAUSE


def warnings(app: Queuety) -> list[str]:
    """Look at the newest flows only, so that `check` stays quick."""
    flows = sorted({part.flow for part in _stale(app, next(_pages(app)))})
    if not flows:
        return []
    return [
        f"Flow {flows[0]} missed a change to one of its jobs. A worker will repair it. {_ADVICE}"
    ]


def _pages(app: Queuety) -> Iterator[Sequence[PartId]]:
    """Yield the parts to compare, newest flow first. There is always a page, if an empty one."""
    page: list[PartId] = []
    after = ""
    while roots := app.scan(ROOTS, after=after, limit=_PAGE):
        pruned_by = app.driver.now() - app.settings.retention - _PRUNING_LAG
        for key, cell in roots.items():
            root = Part.from_cell(inverted_id(key.removeprefix(ROOTS)), 0, cell)
            # Success is final, so such a flow can only have missed the pruning of its jobs.
            if root.state == "done" and (root.finished_at or 0) > pruned_by:
                continue
            for number in range(1, root.parts):
                page.append(PartId(root.flow, number))
                if len(page) == _PAGE:
                    yield page
                    page = []
        if len(roots) < _PAGE:
            break
        yield page
        page, after = [], max(roots)
    yield page


def _stale(app: Queuety, part_ids: Sequence[PartId]) -> list[PartId]:
    """Return the parts that seem to disagree with their jobs. This takes no lock."""
    # A job that ends between the reads of its part and its row looks stale, so look twice.
    for _ in range(2):
        parts = PartStore.reading(app).existing(part_ids)
        states = _job_states(app, parts)
        part_ids = [PartId(p.flow, p.number) for p in parts if _disagrees(p, states.get(p.job))]
    return list(part_ids)


def _job_states(app: Queuety, parts: Sequence[Part]) -> dict[int, State]:
    ids = [part.job for part in parts if part.job and not part.deleted]
    rows = app.driver.select(Query(ids=ids), bodies=False) if ids else []
    return {
        row.id: State(row.status) if row.status in list(State) else State.PENDING for row in rows
    }


def _disagrees(part: Part, job_state: State | None) -> bool:
    if not part.job or part.deleted:
        return False
    return job_state is None or _missed_ending(part, job_state) or _missed_retry(part, job_state)


def _missed_ending(part: Part, job_state: State) -> bool:
    return part.kind == "job" and not part.state and job_state.ended


def _missed_retry(part: Part, job_state: State) -> bool:
    return part.state in UNSUCCESSFUL and job_state not in UNSUCCESSFUL and not part.broken


def _repair(tx: Transaction, part_ids: Sequence[PartId]) -> list[str]:
    """Compare again under the flows' locks, make the missed updates, and return the flows."""
    store = PartStore.locking(tx)
    flows = {root.flow for root in store.existing([PartId(each.flow, 0) for each in part_ids])}
    parts = store.existing([each for each in part_ids if each.flow in flows])
    states: dict[int, State] = {}
    for chunk in chunks(parts, large_chunk_size(tx.app)):
        states |= {job.id: job.state for job in tx.jobs([part.job for part in chunk])}
    found = [_Mismatch(p, states.get(p.job)) for p in parts if _disagrees(p, states.get(p.job))]

    retried = {part for part, state in found if state and _missed_retry(part, state)}
    changes = Propagation(store).retry(part for part in parts if part in retried)
    # These jobs have been retried already, and may even have ended again.
    changes.retried = [part for part in changes.retried if part not in retried]
    job_updates.apply(tx, store, changes)
    store.save(tx)

    job_updates.on_ended(tx, [_change(m) for m in found if not m.job_state or m.job_state.ended])
    pruning.on_deleted(tx, [_change(m) for m in found if not m.job_state])
    return sorted({mismatch.part.flow for mismatch in found})


def _change(mismatch: _Mismatch) -> Change:
    """Return what the hook would have been given. A job that is gone counts as cancelled."""
    part = mismatch.part
    meta = {FLOW: part.flow, PART: part.number}
    return Change(part.job, part.name or "", "", meta, mismatch.job_state or State.CANCELLED)

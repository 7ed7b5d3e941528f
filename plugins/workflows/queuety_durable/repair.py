"""Makes up for the changes to jobs that a process without this plugin has made.

Such a process calls none of our hooks, so a job that it cancels would never be undone, and the
parent of a child that it ends would wait for ever. Workers therefore compare headers with their
jobs, a page at a time, and make the missed updates.
"""

import functools
import json
import logging
from collections.abc import Mapping, Sequence

from queuety_core import PARKED, Query, Queuety, Transaction
from queuety_durable import child_endings, child_work, endings
from queuety_durable.cells import ChildEntry, ChildId, Header, key_of, lock_headers, scan_headers

log = logging.getLogger("queuety.durable")

_PAGE = 1000
_PAUSE = 1.0
_JOBS_PER_TRANSACTION = 16  # Each is read with its payload, which may be large.

_ADVICE = 'Every worker and command needs the plugin "durable": check their disable_plugins.'


class Repair:
    """A worker's chore: walks through all headers, and repairs those that missed a change."""

    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._after = 0

    def run(self) -> float | None:
        """Check one page. If more remain, return the pause before the next."""
        headers = scan_headers(self._app, after=self._after, limit=_PAGE)
        self._after = max(headers) if len(headers) == _PAGE else 0
        stale = _stale(self._app, headers)
        for start in range(0, len(stale), _JOBS_PER_TRANSACTION):
            work = functools.partial(_repair, stale[start : start + _JOBS_PER_TRANSACTION])
            for job_id in self._app.transact(work):
                log.warning(
                    "Repaired the steps of job %d, which missed a change. %s", job_id, _ADVICE
                )
        for child in _awaited_in_vain(self._app, headers):
            if self._app.transact(functools.partial(child_endings.catch_up, child)):
                log.warning("Job %d had missed the end of its child. %s", child.parent, _ADVICE)
        return _PAUSE if self._after else None


def warnings(app: Queuety) -> list[str]:
    """Look at the first page only, so that `check` stays quick."""
    stale = _stale(app, scan_headers(app, after=0, limit=_PAGE))
    # A job that ends between the reads of its header and its row looks stale, so look twice.
    for job_id in stale:
        if _stale(app, scan_headers(app, after=job_id - 1, limit=1)):
            return [
                f"The steps of job {job_id} missed a change to it, so undos may be overdue. "
                f"A worker will repair that. {_ADVICE}"
            ]
    return []


def _stale(app: Queuety, headers: Mapping[int, Header]) -> list[int]:
    """Return the jobs whose headers seem out of date. This takes no lock."""
    if not headers:
        return []
    rows = app.driver.select(Query(ids=_job_ids(headers)), bodies=False)
    statuses = {row.id: row.status for row in rows}
    return [job for job, header in headers.items() if endings.missed_rules(job, header, statuses)]


def _awaited_in_vain(app: Queuety, headers: Mapping[int, Header]) -> list[ChildId]:
    """Return the children that seem to have ended, though their parents still wait.

    A flow tells its parent itself, and its own plugin repairs that.
    """
    parents = [job_id for job_id, header in headers.items() if header.has_children]
    if not parents:
        return []
    parked = app.driver.select(Query(ids=parents, statuses=PARKED), bodies=False)
    awaited: dict[str, ChildId] = {}
    for row in parked:
        if row.wait_key and row.wait_key.startswith(prefix := key_of(row.id, "ending")):
            child = ChildId(row.id, row.wait_key.removeprefix(prefix))
            awaited[child.key("child")] = child
    cells = app.driver.read_cells(list(awaited)) if awaited else []
    entries = {awaited[c.key]: ChildEntry(**json.loads(c.value)) for c in cells if c.value}
    return child_work.ended_among(app, entries)


def _repair(job_ids: Sequence[int], tx: Transaction) -> list[int]:
    """Compare again under the headers' locks, and return the jobs that were repaired."""
    headers = lock_headers(tx, job_ids)
    statuses = {job.id: job.state.value for job in tx.jobs(_job_ids(headers))}
    repaired: dict[int, Header] = {}
    for job_id, header in headers.items():
        for rule in endings.missed_rules(job_id, header, statuses):
            repaired[job_id] = rule(tx, job_id, repaired.get(job_id, header))
    endings.save(tx, repaired)
    return list(repaired)


def _job_ids(headers: Mapping[int, Header]) -> list[int]:
    return [*headers, *(header.undo_job for header in headers.values() if header.undo_job)]

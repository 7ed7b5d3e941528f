"""Timers that cancel the expired jobs that no worker claims, as in a paused queue.

A timer lists the ids of jobs. It only says when to look: the job's row says whether it expired.
"""

import math
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from queuety_core import PENDING, JobRow, Query, Queuety, Transaction, cell_needing
from queuety_expiry import deadlines

PREFIX = "expiry:"

_BATCH = 500
"""The most jobs in one timer, and in one transaction."""
_BATCHES_AT_ONCE = 2
_SHARE_OF_TIME = 0.5
"""How much of the time the database spends on a mass of expired jobs."""
_LONGEST_PAUSE_SECONDS = 0.25
"""One slow batch, as behind a lock, must not spread all the rest over hours."""
_LEAST_RECHECK_SECONDS = 2.0
_LONGEST_SECONDS = 100 * 365 * 86400.0

_Timers = dict[str, list[int]]


def own_key(job_id: int) -> str:
    """Return the key of a timer for one job, which is removed when the job ends."""
    return f"{PREFIX}job:{job_id}"


def set_timers(tx: Transaction, checks: Mapping[int, float]) -> None:
    """Have each job looked at when its moment comes. Jobs with the same moment share timers."""
    by_moment: dict[float, list[int]] = defaultdict(list)
    for job_id, moment in checks.items():
        by_moment[moment].append(job_id)
    for moment, ids in by_moment.items():
        seconds = min(max(moment - tx.now, 0), _LONGEST_SECONDS)
        for start in range(0, len(ids), _BATCH):
            key = own_key(ids[0]) if len(ids) == 1 else f"{PREFIX}jobs:{secrets.token_hex(8)}"
            _set(tx, key, ids[start : start + _BATCH], seconds)


def next_checks(rows: Iterable[JobRow], now: float) -> dict[int, float]:
    """Return when to look at each of the jobs that may yet expire."""
    moments = {row.id: _next_check(row, now) for row in rows if row.finished_at is None}
    return {job_id: moment for job_id, moment in moments.items() if moment < math.inf}


def on_due(app: Queuety, timers: Mapping[str, Any]) -> None:
    """Cancel a few batches of jobs, and spread the rest over time so that other work goes on."""
    batches = list(_batches({key: timer["jobs"] for key, timer in timers.items()}))
    started = time.monotonic()
    for batch in batches[:_BATCHES_AT_ONCE]:
        app.transact(partial(_expire, batch))
    pause = (time.monotonic() - started) / _BATCHES_AT_ONCE / _SHARE_OF_TIME
    if later := batches[_BATCHES_AT_ONCE:]:
        app.transact(partial(_put_off, later, min(pause, _LONGEST_PAUSE_SECONDS)))


def _set(tx: Transaction, key: str, ids: list[int], seconds: float) -> None:
    tx.cells.write(key, cell_needing("expiry", jobs=ids), tx.now + seconds)


def _next_check(row: JobRow, now: float) -> float:
    deadline, expiry = deadlines.deadline_of(row), deadlines.expiry_of(row)
    if row.status == "processing":
        # A run is never stopped, but the job may become pending again after it.
        return max(deadline, now + _LEAST_RECHECK_SECONDS)
    if isinstance(expiry, int | float):
        # It may be woken at any time, and would expire this long afterwards.
        return min(deadline, now + max(expiry, _LEAST_RECHECK_SECONDS))
    return deadline


def _batches(timers: Mapping[str, list[int]]) -> Iterator[_Timers]:
    batch: _Timers = {}
    size = 0
    for key, ids in timers.items():
        if batch and size + len(ids) > _BATCH:
            yield batch
            batch, size = {}, 0
        batch[key] = ids
        size += len(ids)
    yield batch


def _expire(timers: _Timers, tx: Transaction) -> None:
    ids = [job_id for ids in timers.values() for job_id in ids]
    rows, now = tx.select(Query(ids=ids, order="id"), lock=True), tx.now
    expired: dict[str, list[int]] = defaultdict(list)
    others = []
    for row in rows:
        can_cancel = row.status in PENDING and tx.app.plugins.can_change(row)
        if can_cancel and (deadline := deadlines.deadline_of(row)) <= now:
            expired[deadlines.expiry_reason(deadline)].append(row.id)
        else:
            others.append(row)
    for reason, job_ids in expired.items():
        tx.cancel(job_ids, reason)
    for key in timers:
        tx.remove(key)
    # One that is overdue needs a plugin that this process lacks, and is left for another.
    soon = now + _LEAST_RECHECK_SECONDS
    checks = next_checks(others, now).items()
    set_timers(tx, {job_id: moment if moment > now else soon for job_id, moment in checks})


def _put_off(batches: Sequence[_Timers], pause: float, tx: Transaction) -> None:
    for place, batch in enumerate(batches, 1):
        for key, ids in batch.items():
            _set(tx, key, ids, place * pause)

"""What a debounced push does to the jobs of its key."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from queuety_core import LIVE, JobRow, NewJob, Query, Transaction
from queuety_debounce import cells, options
from queuety_debounce.cells import KeyState

_Insert = Callable[[Sequence[NewJob]], list[int]]

REPLACED = "A newer push of its key took its place."

_REPLACEABLE = ("payload", "payload_marks", "meta", "options_json")

_UNANNOUNCED_RECHECK_SECONDS = 1.0
"""The ending of a job that is not debounced does not reach this plugin, so it is polled for."""


def around_push(tx: Transaction, jobs: Sequence[NewJob], insert: _Insert) -> list[int]:
    """Store a batch. Of its debounced jobs with one key, only the last is stored."""
    keys: list[str | None] = []
    for job in jobs:
        if is_debounced := options.DEBOUNCE in job.options:
            options.check(job)  # A flow takes its members' keys away after they are prepared.
        keys.append(job.unique_key if is_debounced else None)
    plain = iter(insert([job for job, key in zip(jobs, keys, strict=True) if key is None]))
    last = {key: job for job, key in zip(jobs, keys, strict=True) if key}
    # In sorted order, so that two batches do not deadlock.
    ids = {key: _push(tx, key, options.as_stored(last[key]), insert) for key in sorted(last)}
    return [ids[key] if key else next(plain) for key in keys]


def _push(tx: Transaction, key: str, job: NewJob, insert: _Insert) -> int:
    holder = _lock_holder(tx, key, job, insert)
    state = cells.lock_states(tx, [key])[key]
    first_push = state.first_push if state.newest == holder.id else tx.now
    earlier = state.earlier
    if holder.status == "processing" or holder.begun:
        # Its run, its further attempts and its stored steps all belong to its own payload.
        tx.update({holder.id: {"unique_key": None}})
        earlier, first_push = holder.id, tx.now
        is_debounced = options.DEBOUNCE in holder.options
        recheck = cells.RECHECK_SECONDS if is_debounced else _UNANNOUNCED_RECHECK_SECONDS
        tx.set(cells.TIMER + key, recheck, expires_in=recheck)
        holder = _lock_holder(tx, key, job, insert)
    elif _fixed_parts(holder) != _fixed_parts(job):
        tx.cancel([holder.id], REPLACED)
        holder = _lock_holder(tx, key, job, insert)
    timing = _timing(holder, key, earlier, _due(job, first_push, tx.now), tx.now)
    tx.update({holder.id: {name: getattr(job, name) for name in _REPLACEABLE} | timing})
    cells.save_state(tx, key, KeyState(holder.id, first_push, earlier))
    return holder.id


def _lock_holder(tx: Transaction, key: str, job: NewJob, insert: _Insert) -> JobRow:
    """Lock the job that holds the key, after inserting one if there is none.

    Of two first pushes at once, one insert wins and the other push then locks that job.
    """
    holder = Query(unique_key=key, statuses=LIVE)
    while not (rows := tx.select(holder, lock=True)):
        insert([job._replace(status="delayed", delay=options.seconds_of(job), at=None)])
    return rows[0]


def _fixed_parts(job: NewJob | JobRow) -> tuple[object, ...]:
    """Return what a push never changes in a stored job."""
    return job.name, job.queue, job.priority, job.max_attempts, job.group


def _due(job: NewJob, first_push: float, now: float) -> float:
    latest: float = first_push + job.options.get(options.DEBOUNCE_MAX, math.inf)
    asked = now + job.delay if job.at is None else job.at
    moment = min(now + options.seconds_of(job), latest)
    return max(moment, asked) if job.status == "delayed" else moment


def _timing(row: JobRow, key: str, earlier: int | None, due: float, now: float) -> dict[str, Any]:
    if earlier:
        return {"available_at": due, **cells.waiting_for(earlier, key)}
    if row.wait_key:
        return {}  # It was due already, and keeps its turn at a lock or a rate limit.
    return cells.due_at(due, now)

"""Tells parents how their children ended, and stops the children of parents that have stopped.

A child's ending is stored among its parent's cells, by the transaction that ends the child. The
parent waits on that cell, so no wake-up is lost, and the child may be pruned before it is read.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from queuety_core import Change, Queuety, Transaction, cell_needing
from queuety_durable import child_work
from queuety_durable.cells import (
    PARENT,
    PLUGIN,
    TIMED_OUT,
    ChildEnding,
    ChildEntry,
    ChildId,
    header_key,
    key_of,
    lock_headers,
    values_at_once,
)
from queuety_durable.child_work import Outcome

_LONGEST_REASON = 500


def on_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    """Store the endings of those of the jobs that are children. A flow stores its own."""
    named = {
        job.id: child
        for job in jobs
        if PARENT in job.meta and (child := ChildId.in_meta(job.meta))
        if not job.meta[PARENT].get("in_flow")
    }
    if not named:
        return
    cells = tx.get_many(key for child in named.values() for key in _keys_to_lock(child))
    # A job may only carry a copy of a child's `meta`, so check that the parent knows it.
    ids = [
        job_id
        for job_id, child in named.items()
        if cells.get(child.key("child"), {}).get("job") == job_id
        if child.key("ending") not in cells
    ]
    size = values_at_once(tx.app)
    for start in range(0, len(ids), size):
        for job in tx.jobs(ids[start : start + size]):
            store(tx, named[job.id], child_work.outcome_of_job(job))
    tx.wake([named[job_id].key("ending") for job_id in ids])


def store(tx: Transaction, child: ChildId, outcome: Outcome) -> None:
    ending = outcome.ending
    if outcome.result is not None:
        tx.set(child.key("result"), outcome.result)
    tx.set(child.key("ending"), replace(ending, reason=ending.reason[:_LONGEST_REASON]))
    tx.remove(child.timer_key)


def catch_up(child: ChildId, tx: Transaction) -> None:
    """Store the child's ending if it has one by now, or else its timeout if that has come."""
    cells = tx.get_many(_keys_to_lock(child))
    if child.key("child") not in cells or child.key("ending") in cells:
        tx.remove(child.timer_key)
        return
    entry = ChildEntry(**cells[child.key("child")])
    if outcome := child_work.outcome_now(tx, entry):
        store(tx, child, outcome)
    elif entry.until is not None and entry.until <= tx.now:
        store(tx, child, Outcome(ChildEnding(TIMED_OUT)))
        child_work.cancel(tx, [entry], f"Its parent, job {child.parent}, stopped waiting for it.")
    else:
        set_timer(tx, child, entry)
        return
    tx.wake([child.key("ending")])


def set_timer(tx: Transaction, child: ChildId, entry: ChildEntry) -> None:
    """The parent cannot see to a timeout itself, since the child may have the only worker."""
    if entry.until is not None:
        tx.cells.write(child.timer_key, cell_needing(PLUGIN, child=child), entry.until)


def on_timers(app: Queuety, timers: Mapping[str, Any]) -> None:
    for timer in timers.values():
        app.transact(functools.partial(catch_up, ChildId(*timer["child"])))


def cancel_all(tx: Transaction, parent: int) -> None:
    """Cancel what still runs or waits of a stopped job's children."""
    prefix = key_of(parent, "ending")
    done = {k.removeprefix(prefix) for k, v in tx.scan(prefix).items() if v["state"] == "done"}
    others = [entry for child, entry in _entries(tx, parent).items() if child.name not in done]
    child_work.cancel(tx, others, f"Its parent, job {parent}, failed or was cancelled.")


def kept(tx: Transaction, jobs: Sequence[Change]) -> list[int]:
    """Return the children of parents that can be retried. A pruned flow would run anew, whole."""
    parents = {
        job.id: child.parent
        for job in jobs
        if PARENT in job.meta and (child := ChildId.in_meta(job.meta))
    }
    headers = lock_headers(tx, set(parents.values()))
    stopped = {job for job, header in headers.items() if header.stopped and not header.deleted}
    return [job for job, parent in parents.items() if parent in stopped]


def release_all(tx: Transaction, parent: int) -> None:
    """Give up the children of a job whose records are about to be removed."""
    for child, entry in _entries(tx, parent).items():
        child_work.release(tx, entry)
        if entry.until is not None:
            tx.remove(child.timer_key)


def _entries(tx: Transaction, parent: int) -> dict[ChildId, ChildEntry]:
    prefix = key_of(parent, "child")
    cells = tx.scan(prefix).items()
    return {ChildId(parent, key.removeprefix(prefix)): ChildEntry(**cell) for key, cell in cells}


def _keys_to_lock(child: ChildId) -> list[str]:
    return [header_key(child.parent), child.key("child"), child.key("ending")]

"""Makes the jobs match their flows, inside the transaction that ended or retried some of them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from queuety_core import PARKED, Change, NewJob, Query, State, StoredValue, Transaction
from queuety_flows.meta_keys import FLOW, PART
from queuety_flows.owner_progress import show_on_owners
from queuety_flows.part_store import PartStore, chunks, large_chunk_size
from queuety_flows.parts import (
    SUCCESSFUL,
    UNIQUE,
    UNSUCCESSFUL,
    WAITS_FOR,
    Part,
    callback_key,
    result_key,
    waiting_on,
)
from queuety_flows.rules import Ending, JobChanges, Propagation

_NO_RESULT = StoredValue("null")
_STILL_BLOCKED = "It waits for a job that did not succeed. Retry that job, or the whole flow."


def on_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    store = PartStore.locking(tx)
    changed = store.parts_of(jobs)
    ended = [(part, job.state) for part, job in changed if part.kind == "job" and not part.state]
    for part, job in changed:
        if job.state is State.FAILED and (part.kind == "callback" or part.state in SUCCESSFUL):
            _set_failed_aside(store, part, True)
    _keep_results(tx, [part for part, state in ended if part.is_read and state is State.DONE])
    apply(tx, store, Propagation(store).end(Ending(part, state.value) for part, state in ended))
    store.save(tx)


def on_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    store = PartStore.locking(tx)
    parts = [part for part, _ in store.parts_of(jobs)]
    for part in parts:
        _set_failed_aside(store, part, False)
    asked = [part for part in parts if part.state in UNSUCCESSFUL]
    apply(tx, store, Propagation(store).retry(asked))
    # A job that waits for an unsuccessful one would wait for ever, and so would its flow.
    tx.cancel([part.job for part in asked if part.state], _STILL_BLOCKED)
    store.save(tx)


def apply(tx: Transaction, store: PartStore, changes: JobChanges) -> None:
    for reason, parts in changes.cancelled.items():
        for chunk in chunks(parts):
            tx.cancel([part.job for part in chunk], reason)
    for chunk in chunks(changes.retried):
        tx.retry([part.job for part in chunk])
        dependents = {part.job: store.nearest_dependent(part) for part in chunk if part.unmet}
        waits = {job: waiting_on(dependent) for job, dependent in dependents.items() if dependent}
        tx.park(waits, waits_for=WAITS_FOR)
    # Jobs are parked on these keys only under the flow's lock, so the keys need no lock too.
    for chunk in chunks(changes.released):
        tx.store.wake(Query(statuses=PARKED, wait_keys=[waiting_on(part).key for part in chunk]))
    _push_callbacks(tx, store, changes.closed)
    show_on_owners(tx, store.roots())
    for group in (*changes.closed, *changes.reopened):
        if not group.number:
            group.finished_at = tx.now if group.state else None
            _update_key(tx, group)
            if group.owner and group.state and tx.get(group.owner) is None:
                tx.set(group.owner, ending_of(group))
                tx.wake([group.owner])


def ending_of(root: Part) -> dict[str, str]:
    """Return what the owner of a flow that has ended is told."""
    reason = (
        f"Of its {root.jobs:,} jobs, {root.failed:,} failed and {root.cancelled:,} were cancelled."
    )
    return {"state": str(root.state), "reason": "" if root.state == "done" else reason}


def with_flow_meta(job: NewJob, part: Part) -> NewJob:
    """Return the job with its place in the flow added to its `meta`."""
    return with_meta(job, {FLOW: part.flow, PART: part.number})


def with_meta(job: NewJob, values: Mapping[str, Any]) -> NewJob:
    return job._replace(meta=json.dumps({**json.loads(job.meta or "{}"), **values}))


def _set_failed_aside(store: PartStore, part: Part, has_failed: bool) -> None:
    store.part(part.flow, 0).other_failures += has_failed - part.failed_aside
    part.failed_aside = has_failed


def _keep_results(tx: Transaction, parts: Sequence[Part]) -> None:
    """Copy results to the flow, since retention may delete a job before its result is read."""
    for chunk in chunks(parts, large_chunk_size(tx.app)):
        by_job = {part.job: part for part in chunk}
        for row in tx.store.select(Query(ids=list(by_job))):
            if (result := StoredValue(row.result or "null", row.result_marks)) != _NO_RESULT:
                tx.set(result_key(by_job[row.id]), result)


def _push_callbacks(tx: Transaction, store: PartStore, groups: Sequence[Part]) -> None:
    due = [
        (group, role)
        for group in groups
        for role in ("then" if group.state == "done" else "catch", "always")
        if role in (group.callbacks or ())
    ]
    for chunk in chunks(due, large_chunk_size(tx.app)):
        cells = store.cells(callback_key(group, role) for group, role in chunk)
        jobs = [NewJob(**cells[callback_key(group, role)]) for group, role in chunk]
        parts = [_new_callback(store, d[0], job) for d, job in zip(chunk, jobs, strict=True)]
        ids = tx.insert([*map(with_flow_meta, jobs, parts)])
        for (group, role), part, job_id in zip(chunk, parts, ids, strict=True):
            part.job = job_id
            group.callbacks = {**(group.callbacks or {}), role: job_id}


def _new_callback(store: PartStore, group: Part, job: NewJob) -> Part:
    root = store.part(group.flow, 0)
    part = Part(group.flow, root.parts, "callback", job.name, group.number)
    root.parts += 1
    root.stored += 1
    store.add([part])
    return part


def _update_key(tx: Transaction, root: Part) -> None:
    """Give up the flow's unique key at its end, and take it again, if free, at a retry."""
    if root.unique:
        holder = tx.get(key := UNIQUE + root.unique)
        if root.state and holder == root.flow:
            tx.remove(key)
        elif not root.state and holder is None:
            tx.set(key, root.flow)

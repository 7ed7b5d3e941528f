"""What a child is made of, a job or a flow, behind one set of operations."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import queuety_flows  # Its names load at first use.
from queuety_core import (
    InvalidArgument,
    JobRecord,
    NewJob,
    State,
    StoredValue,
    Transaction,
    current,
)
from queuety_durable.cells import PARENT, PLUGIN, UNSTORED, ChildEnding, ChildEntry, ChildId


class Pushed(NamedTuple):
    """What a push stored: a job, which has a name, or a flow."""

    job: int | None = None
    flow: str | None = None
    job_name: str | None = None


Push = Callable[[Transaction], Pushed]


def prepare(child: ChildId, work: object) -> Push:
    """Check and encode the running job's child. It may be slow, so call it before `Push`."""
    run = current()
    parent = {"job": child.parent, "name": child.name}
    if isinstance(work, queuety_flows.Flow):
        meta = {PARENT: parent | {"in_flow": True}}
        store = queuety_flows.OwnedFlow.prepare(
            run.app,
            work,
            child.key("ending"),
            group=run.group,
            meta=meta,
            needs=[PLUGIN],
            job=child.parent,
        )

        def push_flow(tx: Transaction) -> Pushed:
            tx.need([child.parent], "flows")  # Its ending may cancel the flow.
            return Pushed(flow=store(tx))

        return push_flow
    if isinstance(work, NewJob):
        job = work.in_group(work.group or run.group)
    elif isinstance(work, list | tuple):
        raise InvalidArgument("A child is one job or one flow. For several jobs, give Batch(jobs).")
    else:
        job = run.app.prepare(work, group=run.group)
    # With a unique key, the insert could return an existing job, which is not this child.
    meta_text = json.dumps(json.loads(job.meta or "{}") | {PARENT: parent})
    job = job._replace(meta=meta_text, unique_key=None, unique_until_started=False).needing(PLUGIN)
    return lambda tx: Pushed(job=tx.insert([job])[0], job_name=job.name)


class Outcome(NamedTuple):
    """How a child has ended, and the result if it is a job that is done."""

    ending: ChildEnding
    result: StoredValue | None = None


def outcome_of_job(job: JobRecord) -> Outcome:
    if job.state is not State.DONE:
        reason = job.error if job.state is State.FAILED else job.reason
        return Outcome(ChildEnding(job.state.value, reason or ""))
    result = job.stored_result
    if why := result.why_unstored:
        return Outcome(ChildEnding(UNSTORED, why))
    return Outcome(ChildEnding("done"), None if result == StoredValue("null") else result)


def outcome_now(tx: Transaction, entry: ChildEntry) -> Outcome | None:
    """Look at the job or flow itself. Return None if it has not ended."""
    if entry.flow:
        ending = queuety_flows.OwnedFlow(entry.flow).ending(tx)
        return Outcome(ChildEnding(**ending)) if ending else None
    for job in tx.jobs([entry.job or 0]):
        return outcome_of_job(job) if job.state.ended else None
    return Outcome(ChildEnding("cancelled", "It was deleted."))


def cancel(tx: Transaction, entries: Sequence[ChildEntry], reason: str) -> None:
    tx.cancel([entry.job for entry in entries if entry.job], reason)
    for entry in entries:
        if entry.flow:
            queuety_flows.OwnedFlow(entry.flow).cancel(tx, reason)


def retry(tx: Transaction, entry: ChildEntry) -> bool:
    """Run an unsuccessful child again. Return False if that cannot be done."""
    if entry.flow:
        return queuety_flows.OwnedFlow(entry.flow).retry(tx)
    return bool(tx.retry([entry.job or 0]))


def release(tx: Transaction, entry: ChildEntry) -> None:
    """Let a flow's records be removed. A job needs nothing, since its result was copied."""
    if entry.flow:
        queuety_flows.OwnedFlow(entry.flow).release(tx)

"""What a child is made of, a job or a flow, behind one set of operations."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from queuety_core import (
    LIVE,
    InvalidArgument,
    JobRecord,
    NewJob,
    Query,
    Queuety,
    State,
    StoredValue,
    Transaction,
    current,
)
from queuety_durable.cells import PARENT, UNSTORED, ChildEnding, ChildEntry, ChildId

if TYPE_CHECKING:
    from queuety_flows import OwnedFlow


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
    flows = sys.modules.get("queuety_flows")  # Without that import, `work` cannot be a flow.
    if flows and isinstance(work, flows.Flow):
        meta = {PARENT: parent | {"in_flow": True}}
        store = flows.OwnedFlow.prepare(
            run.app, work, child.key("ending"), group=run.group, meta=meta
        )
        return lambda tx: Pushed(flow=store(tx))
    if isinstance(work, NewJob):
        job = work.in_group(work.group or run.group)
    elif isinstance(work, list | tuple):
        raise InvalidArgument("A child is one job or one flow. For several jobs, give Batch(jobs).")
    else:
        job = run.app.prepare(work, group=run.group)
    # With a unique key, the insert could return an existing job, which is not this child.
    meta_text = json.dumps(json.loads(job.meta or "{}") | {PARENT: parent})
    job = job._replace(meta=meta_text, unique_key=None, unique_until_started=False)
    return lambda tx: Pushed(job=tx.insert([job])[0], job_name=job.name)


def flow_of(flow_id: str) -> "OwnedFlow":
    from queuety_flows import OwnedFlow

    return OwnedFlow(flow_id)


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
        ending = flow_of(entry.flow).ending(tx)
        return Outcome(ChildEnding(**ending)) if ending else None
    for job in tx.jobs([entry.job or 0]):
        return outcome_of_job(job) if job.state.ended else None
    return Outcome(ChildEnding("cancelled", "It was deleted."))


def ended_among(app: Queuety, entries: Mapping[ChildId, ChildEntry]) -> list[ChildId]:
    """Return the children that are jobs and have ended, or are gone. This takes no lock."""
    children = {entry.job: child for child, entry in entries.items() if entry.job}
    unended = Query(ids=list(children), statuses=LIVE)
    live = {row.id for row in app.driver.select(unended, bodies=False)} if children else set()
    return [child for job_id, child in children.items() if job_id not in live]


def cancel(tx: Transaction, entries: Sequence[ChildEntry], reason: str) -> None:
    tx.cancel([entry.job for entry in entries if entry.job], reason)
    for entry in entries:
        if entry.flow:
            flow_of(entry.flow).cancel(tx, reason)


def retry(tx: Transaction, entry: ChildEntry) -> bool:
    """Run an unsuccessful child again. Return False if that cannot be done."""
    if entry.flow:
        return flow_of(entry.flow).retry(tx)
    return bool(tx.retry([entry.job or 0]))


def release(tx: Transaction, entry: ChildEntry) -> None:
    """Let a flow's records be removed. A job needs nothing, since its result was copied."""
    if entry.flow:
        flow_of(entry.flow).release(tx)

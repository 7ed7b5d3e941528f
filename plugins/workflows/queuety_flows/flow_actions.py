"""Reads, cancels and retries flows that have been dispatched."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import queuety_calls
from queuety_core import (
    Duration,
    InvalidArgument,
    InvalidState,
    JobRecord,
    Queuety,
    State,
    Transaction,
    as_integer,
)
from queuety_flows.job_updates import apply
from queuety_flows.part_store import PartStore, chunks, large_chunk_size
from queuety_flows.parts import (
    ROOTS,
    UNIQUE,
    UNSUCCESSFUL,
    Part,
    PartId,
    inverted_id,
    is_id,
    part_key,
)
from queuety_flows.rules import Propagation


@dataclass(frozen=True)
class FlowRecord:
    """A flow as it was when it was read. The counts are of jobs at any depth, but not callbacks."""

    id: str
    kind: str
    name: str | None
    state: State
    total: int
    remaining: int
    done: int
    skipped: int
    failed: int
    cancelled: int
    progress: float
    callbacks: Mapping[str, int | None]
    created_at: datetime
    finished_at: datetime | None
    other_failures: int = 0
    """Failed jobs that change neither its state nor its counts, such as its callbacks."""


def get_flow(app: Queuety, id: str) -> FlowRecord:
    """Return a flow, or raise `FlowNotFound`. This reads one cell, whatever the flow's size."""
    return record_of(PartStore.reading(app).root(id))


def list_flows(app: Queuety, *, limit: int = 100, before: str | None = None) -> list[FlowRecord]:
    """Return flows, newest first. For the next page, give `before` the last id."""
    if before is not None and not is_id(before):
        raise InvalidArgument(f"before must be a flow's id, not {before!r:.80}.")
    after = "" if before is None else part_key(before, 0)
    cells = app.scan(ROOTS, after=after, limit=as_integer(limit, "limit", least=0))
    return [
        record_of(Part.from_cell(inverted_id(key.removeprefix(ROOTS)), 0, cell))
        for key, cell in cells.items()
    ]


def wait_flow(app: Queuety, id: str, timeout: Duration | None = None) -> FlowRecord:
    """Return a flow once all its members have ended, or raise `TimeoutError`."""

    def look() -> FlowRecord | None:
        if (flow := get_flow(app, id)).state.ended:
            return flow
        queuety_calls.note_wait(f"flow {id} to end")
        return None

    return queuety_calls.until_ended(app, "Flow", id, timeout, look, _unended)


def _unended(app: Queuety, ids: list[str]) -> list[str]:
    roots = PartStore.reading(app).existing([PartId(id, 0) for id in ids])
    return [root.flow for root in roots if not root.state]


def flow_jobs(
    app: Queuety, id: str, *, state: State | str | None = None, limit: int | None = None
) -> list[JobRecord]:
    """Return a flow's stored jobs, without its callbacks, in the order they were written."""
    most = None if limit is None else as_integer(limit, "limit", least=0)
    found: list[JobRecord] = app.jobs(ids=[], state=state)  # Refuses a mistyped state.
    ids = sorted(part.job for part in jobs_of(PartStore.reading(app), id))
    for chunk in chunks(ids, large_chunk_size(app)):
        if most is not None and len(found) >= most:
            break
        found += reversed(app.jobs(ids=chunk, state=state, limit=len(chunk)))
    return found[:most]


def cancel_flow(app: Queuety, id: str) -> int:
    """Cancel the flow's jobs that have not ended, and return how many there were."""
    store = PartStore.reading(app)
    if state := store.root(id).state:
        raise InvalidState(f"Flow {id} is {state}. It has already ended.")
    live = [part for part in jobs_of(store, id) if not part.state]
    # An exclusive transaction holds up every worker, so a large flow takes several. Cancelling a
    # job also cancels all that wait for it, so start from the end to keep each one small.
    jobs = sorted((part.job for part in live if part.unmet), reverse=True)
    jobs += sorted(part.job for part in live if not part.unmet)

    def work(ids: Sequence[int], tx: Transaction) -> int:
        return len(tx.cancel(ids, f"Its flow {id} was cancelled."))

    steps = [functools.partial(work, chunk) for chunk in chunks(jobs)]
    return sum(app.transact(step, exclusive=True) for step in steps)


def cancel_and_count(app: Queuety, id: str) -> tuple[int, str]:
    """Cancel a flow, and return how many jobs that ended, with a sentence on any others.

    Those are only asked to stop, and may still succeed.
    """
    before = get_flow(app, id)
    cancel_flow(app, id)
    after = get_flow(app, id)
    left = after.remaining
    asked = f" Asked workers to stop {left:,} job{'s' * (left != 1)} that they had claimed."
    return after.cancelled - before.cancelled, asked if left else ""


def retry_flow(app: Queuety, id: str) -> int:
    """Retry the flow's failed and cancelled jobs, each in its turn, and return how many."""
    return app.transact(lambda tx: retry_in(tx, PartStore.locking(tx), id), exclusive=True)


def retry_in(tx: Transaction, store: PartStore, id: str) -> int:
    root = store.root(id)
    if root.unique and (holder := tx.get(UNIQUE + root.unique, id)) != id:
        raise InvalidState(f"Flow {id} cannot be retried: flow {holder} holds its key.")
    asked = [part for part in jobs_of(store, id) if part.state in UNSUCCESSFUL]
    if not asked:
        raise InvalidState(f"Flow {id} has no failed or cancelled job to retry.")
    found = Propagation(store).retry(asked)
    if not found.retried:
        raise InvalidState(
            f"Flow {id} cannot be retried: its unsuccessful jobs were deleted, or wait for "
            "one that was. Dispatch it again."
        )
    apply(tx, store, found)
    store.save(tx)
    return len(found.retried)


def record_of(root: Part) -> FlowRecord:
    return FlowRecord(
        id=root.flow,
        kind=root.kind,
        name=root.name,
        state=State(root.state or State.PROCESSING),
        total=root.jobs,
        remaining=root.jobs - root.ended,
        done=root.done,
        skipped=root.skipped,
        failed=root.failed,
        cancelled=root.cancelled,
        progress=root.progress,
        callbacks=dict(root.callbacks or {}),
        created_at=datetime.fromtimestamp(root.created_at, UTC),
        finished_at=datetime.fromtimestamp(root.finished_at, UTC) if root.finished_at else None,
        other_failures=root.other_failures,
    )


def jobs_of(store: PartStore, id: str) -> list[Part]:
    parts = store.parts(id, range(1, store.root(id).parts))
    return [part for part in parts if part.kind == "job"]

"""The one transition. Every outcome, cancellation, rescue and deletion of a job passes here."""

import functools
import json
import time
from collections.abc import Sequence

from queuety_core.model.outcomes import (
    FAILED_HOOK,
    UNKNOWN,
    Outcome,
    advance,
    attempt_of,
    failed_hook_job,
)
from queuety_core.model.records import Change, State
from queuety_core.model.rows import ENDED, LIVE, PARKED, PENDING, Claim, JobRow, Query, Status
from queuety_core.storage.cells import is_live
from queuety_core.storage.limit_state import GATE, Gate
from queuety_core.storage.unit_of_work import Ledger

RETRYABLE: tuple[Status, ...] = ("failed", "skipped", "cancelled")
DELETABLE: tuple[Status, ...] = (*PENDING, *ENDED)

_DONE_COLUMNS = ("attempts", "started_at", "finished_at", "result", "note")
_DONE = {"status": "done", "error": None, "error_class": None, "wait_key": None}


def state_of(status: Status) -> State:
    return State.PENDING if status in PENDING else State(status)


def settle(ledger: Ledger, runs: Sequence[tuple[Claim, Outcome]]) -> dict[int, State]:
    """Apply outcomes, and return each job's new state. One whose claim was lost is left out."""
    store = ledger.store
    if stale := ledger.superseded([claim for claim, _ in runs]):
        runs = [run for run in runs if run[0][:2] not in stale]
    successes = [run for run in runs if run[1].kind == "done"]
    held = _finish(ledger, successes)
    states = dict.fromkeys(held, State.DONE)
    others = {claim.id: (claim, outcome) for claim, outcome in runs if claim.id not in held}
    rows = store.select(Query(ids=list(others), order="id"), lock="wait") if others else []
    rows = [row for row in rows if row.token == others[row.id][0].token]
    # These ended themselves with `complete`, or a commit went through unacknowledged.
    states |= {row.id: State.DONE for row in rows if row.status == "done"}
    _release(ledger, [(c.id, c.token, held[c.id]) for c, _ in successes if held.get(c.id)])
    running = [(row, others[row.id][1]) for row in rows if row.status == "processing"]
    return states | {row.id: state_of(row.status) for row in _apply(ledger, running)}


def rescue(ledger: Ledger, query: Query) -> list[JobRow]:
    """Take back jobs whose lease has run out."""
    lost = Outcome("lost", note="Its worker was lost.", begun=True)
    return _apply(ledger, [(row, lost) for row in ledger.store.select(query, lock="skip")])


def cancel(ledger: Ledger, ids: Sequence[int], reason: str | None) -> list[int]:
    """End pending jobs, and mark running ones for their workers to stop."""
    rows = _lock(ledger, ids, LIVE)
    running = [row for row in rows if row.status == "processing"]
    ledger.store.save([row._replace(cancelling=True, note=reason) for row in running])
    cancelled = Outcome("cancelled", note=reason)
    _apply(ledger, [(row, cancelled) for row in rows if row.status != "processing"])
    return [row.id for row in rows]


def retry(ledger: Ledger, delays: dict[int, float]) -> list[int]:
    """Make ended jobs pending again, except those whose unique key a live job holds."""
    store, now = ledger.store, ledger.store.now()
    rows, keys = [], set[str]()
    for row in _lock(ledger, list(delays), RETRYABLE):
        if key := row.unique_key:
            if key in keys or store.select(Query(statuses=LIVE, unique_key=key), bodies=False):
                continue
            keys.add(key)
        rows.append(row)
    store.save([_renewed(row, now, delays[row.id]) for row in rows])
    ledger.record("queuety_jobs_retried", [_change(row) for row in rows])
    return [row.id for row in rows]


def delete(ledger: Ledger, ids: Sequence[int]) -> list[int]:
    """Remove those of the jobs that are not running."""
    return remove(ledger, _lock(ledger, ids, DELETABLE))


def remove(ledger: Ledger, rows: Sequence[JobRow]) -> list[int]:
    """Remove jobs whose rows are locked. Pending ones end as cancelled first."""
    deleted = Outcome("cancelled", note="It was deleted.")
    ended = _apply(ledger, [(row, deleted) for row in rows if row.status in PENDING])
    ledger.announce()
    ledger.store.delete([row.id for row in rows])
    gone = ended + [row for row in rows if row.status in ENDED]
    ledger.record("queuety_jobs_deleted", [_change(row) for row in gone])
    return [row.id for row in rows]


def park(ledger: Ledger, waits: dict[int, tuple[str, str]]) -> None:
    """Make pending jobs wait, each for a key and with a reason."""
    ledger.store.save(
        [
            row._replace(status="waiting", wait_key=waits[row.id][0], note=waits[row.id][1])
            for row in _lock(ledger, list(waits), PENDING)
        ]
    )


def _finish(ledger: Ledger, runs: Sequence[tuple[Claim, Outcome]]) -> dict[int, str | None]:
    """End successful runs. Success depends on nothing in the row, so nothing is read first."""
    if not runs:
        return {}
    now = ledger.store.now()
    offset = now - time.monotonic()
    rows = [
        (
            claim.id,
            claim.token,
            claim.attempts + 1,
            outcome.started + offset if outcome.started else now,
            outcome.finished + offset if outcome.finished else now,
            outcome.result,
            outcome.note,
        )
        for claim, outcome in runs
    ]
    held = ledger.store.amend(_DONE_COLUMNS, rows, _DONE)
    ended, hooks, done = [], [], State.DONE
    for claim, _ in runs:
        if claim.id not in held:
            continue
        if claim.name.endswith(FAILED_HOOK):
            hooks.append(claim.id)
        else:
            meta = json.loads(claim.meta) if claim.meta else {}
            ended.append(Change(claim.id, claim.name, claim.queue, meta, done))
    ledger.store.delete(hooks)
    ledger.record("queuety_jobs_ended", ended)
    return held


def _apply(ledger: Ledger, runs: Sequence[tuple[JobRow, Outcome]]) -> list[JobRow]:
    """Apply outcomes other than success to rows that this transaction has locked."""
    if not runs:
        return []
    store, now = ledger.store, ledger.store.now()
    offset = now - time.monotonic()
    rows = [advance(row, outcome, now) for row, outcome in runs]
    attempts = [attempt_of(row, outcome, now, offset) for row, outcome in runs]
    store.save(rows, [attempt for attempt in attempts if attempt])
    hooks = [failed_hook_job(row, run[1]) for row, run in zip(rows, runs, strict=True)]
    store.insert([job for job in hooks if job])
    parked = {row.wait_key for row in rows if row.wait_key and row.status in PARKED}
    for key in parked:
        if key.startswith(GATE):
            ledger.edit_gate(key, Gate.add_waiter)
    for (old, outcome), new in zip(runs, rows, strict=True):
        left_unstarted = new.status != "ready" and not outcome.begun
        if left_unstarted and old.wait_key and old.wait_key.startswith(GATE):
            ledger.edit_gate(old.wait_key, Gate.give_up_turn)
    _release(ledger, [(row.id, row.token, row.holds) for row, _ in runs if row.holds])
    _wake_if_present(ledger, [key for key in parked if not key.startswith((GATE, UNKNOWN))])
    ledger.record("queuety_jobs_ended", [_change(row) for row in rows if row.status in ENDED])
    return rows


def _release(ledger: Ledger, claims: Sequence[tuple[int, int | None, str | None]]) -> None:
    for job, token, holds in claims:
        for key in json.loads(holds or "[]"):
            ledger.edit_gate(key, functools.partial(Gate.release, job_id=job, token=token))


def _wake_if_present(ledger: Ledger, keys: Sequence[str]) -> None:
    """Check after parking, under the cell's lock, so that a wake-up cannot fall in between."""
    ledger.cells.lock(keys)
    if present := [key for key in keys if is_live(ledger.cells.cell(key), ledger.store.now())]:
        ledger.store.wake(Query(statuses=PARKED, wait_keys=present))


def _lock(ledger: Ledger, ids: Sequence[int], statuses: Sequence[Status]) -> list[JobRow]:
    if not ids:
        return []
    rows = ledger.store.select(Query(ids=ids, order="id"), lock="wait", bodies=False)
    return [row for row in rows if row.status in statuses]


def _renewed(row: JobRow, now: float, delay: float) -> JobRow:
    """Return the row as if newly pushed, but remembering whether it has run in part."""
    status: Status = "delayed" if delay else "ready"
    fresh = {**JobRow._field_defaults, "begun": row.begun}
    return row._replace(status=status, available_at=now + delay, note=None, **fresh)


def _change(row: JobRow) -> Change:
    meta = json.loads(row.meta) if row.meta else {}
    return Change(row.id, row.name, row.queue, meta, state_of(row.status))

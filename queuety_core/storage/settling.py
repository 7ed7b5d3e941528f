"""Changes jobs' states: every outcome, cancellation, rescue, retry and deletion passes here.

With only one way to end a job, no flow or lock can miss an ending.
"""

import json
import operator
import time
from collections.abc import Sequence
from typing import Any

from queuety_core.model.keys import is_failed_hook, is_unknown_job_key
from queuety_core.model.needs import missing_plugin
from queuety_core.model.outcomes import Outcome, advance, attempt_of, failed_hook_job
from queuety_core.model.records import NO_OPTIONS, Change, State
from queuety_core.model.rows import (
    ENDED,
    LIVE,
    PARKED,
    PENDING,
    AttemptRow,
    Claim,
    ClaimKey,
    JobRow,
    Query,
    Status,
    options_in,
)
from queuety_core.storage.cells import is_live
from queuety_core.storage.unit_of_work import KeyEvent, UnitOfWork

RETRYABLE: tuple[Status, ...] = ("failed", "skipped", "cancelled")
DELETABLE: tuple[Status, ...] = (*PENDING, *ENDED)

_DONE_COLUMNS = ("attempts", "started_at", "finished_at", "result", "result_marks", "note")
_DONE = {"status": "done", "error": None, "error_class": None, "wait_key": None}

_CONTENTS = ("group", "options_json", "payload_marks", "result", "result_marks")
_PROGRESS = tuple(
    name for name in JobRow._fields[JobRow._fields.index("status") :] if name not in _CONTENTS
)
"""The columns that say how far a job has come."""
_AS_PUSHED = {name: value for name, value in JobRow._field_defaults.items() if name in _PROGRESS}
_id_and_progress = operator.attrgetter("id", *_PROGRESS)


def settle(unit: UnitOfWork, runs: Sequence[tuple[Claim, Outcome]]) -> dict[int, State]:
    """Apply one outcome per job, and return the new states. A lost claim's job is left out."""
    store = unit.store
    woken = [(c, o) for c, o in runs if c.wait_key and (o.begun or o.kind == "done")]
    ran = [KeyEvent("ran", str(claim.wait_key), claim=ClaimKey.of(claim)) for claim, _ in woken]
    unit.notice([event for event in ran if unit.is_kept(event.key)])
    successes = [run for run in runs if run[1].kind == "done"]
    held = _finish(unit, successes)
    states = dict.fromkeys(held, State.DONE)
    if any(held.values()):
        _release(unit, {ClaimKey.of(c): holds for c, _ in successes if (holds := held.get(c.id))})
    if len(held) == len(runs):
        return states
    others = {claim.id: (claim, outcome) for claim, outcome in runs if claim.id not in held}
    rows = store.select(Query(ids=list(others), order="id"), lock="wait")
    rows = [row for row in rows if row.token == others[row.id][0].token]
    # A job may be done already: it called `complete`, or an earlier commit's reply was lost.
    unit.were_done |= {row.id for row in rows if row.status == "done"}
    states |= dict.fromkeys(unit.were_done & others.keys(), State.DONE)
    running = [(row, others[row.id][1]) for row in rows if row.status == "processing"]
    return states | {row.id: row.state for row in _apply(unit, _ours(unit, running))}


def take_back(unit: UnitOfWork, rows: Sequence[JobRow]) -> list[JobRow]:
    """End the claims on running jobs whose rows are locked, and whose workers are lost."""
    lost = Outcome("lost", note="Its worker was lost.", begun=True)
    return _apply(unit, _ours(unit, [(row, lost) for row in rows]))


def _ours(unit: UnitOfWork, runs: Sequence[tuple[JobRow, Outcome]]) -> list[tuple[JobRow, Outcome]]:
    """Leave out the running jobs that would end, and lack a plugin. Another worker rescues them."""
    return [
        (row, outcome)
        for row, outcome in runs
        if not missing_plugin(row.options, unit.plugins) or advance(row, outcome, 0).status in LIVE
    ]


def cancel(unit: UnitOfWork, ids: Sequence[int], reason: str | None) -> list[int]:
    """End pending jobs, and mark running ones for their workers to stop."""
    rows = _lock(unit, ids, LIVE)
    running = [row for row in rows if row.status == "processing"]
    unit.store.update(["cancelling", "note"], [(row.id, True, reason) for row in running])
    cancelled = Outcome("cancelled", note=reason)
    _apply(unit, [(row, cancelled) for row in rows if row.status != "processing"])
    return [row.id for row in rows]


def retry(unit: UnitOfWork, delays: dict[int, float]) -> list[int]:
    """Make ended jobs pending again, except those whose unique key a live job holds."""
    store, now = unit.store, unit.store.now()
    rows, keys = [], set[str]()
    for row in _lock(unit, list(delays), RETRYABLE):
        if key := row.unique_key:
            if key in keys or store.select(Query(statuses=LIVE, unique_key=key), bodies=False):
                continue
            keys.add(key)
        rows.append(row)
    _save(unit, [_renewed(row, now, delays[row.id]) for row in rows])
    unit.record("queuety_jobs_retried", [_change(row) for row in rows])
    return [row.id for row in rows]


def delete(unit: UnitOfWork, ids: Sequence[int]) -> list[int]:
    """Remove those of the jobs that are not running. Pending ones end as cancelled first."""
    rows = _lock(unit, ids, DELETABLE)
    deleted = Outcome("cancelled", note="It was deleted.")
    ended = _apply(unit, [(row, deleted) for row in rows if row.status in PENDING])
    unit.call_hooks()
    gone = ended + [row for row in rows if row.status in ENDED]
    _erase(unit, [_change(row) for row in gone])
    return [row.id for row in rows]


def prune(unit: UnitOfWork, rows: Sequence[JobRow]) -> set[int]:
    """Remove ended jobs whose rows are locked, and return the ids of those that plugins keep."""
    changes = [_change(row) for row in rows]
    kept = unit.kept(changes)
    _erase(unit, [change for change in changes if change.id not in kept])
    return kept


def _erase(unit: UnitOfWork, jobs: list[Change]) -> None:
    unit.store.delete([job.id for job in jobs])
    unit.record("queuety_jobs_deleted", jobs)


def park(unit: UnitOfWork, waits: dict[int, tuple[str, str]], waits_for: str) -> None:
    """Make pending jobs wait, each for a key and with a reason."""
    rows = _lock(unit, list(waits), PENDING)
    unit.store.update(
        ["status", "wait_key", "note", "waits_for"],
        [(row.id, "waiting", *waits[row.id], waits_for) for row in rows],
    )


def _finish(unit: UnitOfWork, runs: Sequence[tuple[Claim, Outcome]]) -> dict[int, str | None]:
    """End successful runs. Success depends on nothing in the row, so nothing is read first."""
    if not runs:
        return {}
    now = unit.store.now()
    offset = now - time.monotonic()
    rows = [
        (
            claim.id,
            claim.token,
            claim.attempts + 1,
            outcome.started + offset if outcome.started else now,
            outcome.finished + offset if outcome.finished else now,
            outcome.result,
            outcome.result_marks,
            outcome.note,
        )
        for claim, outcome in runs
    ]
    held = unit.store.amend(_DONE_COLUMNS, rows, _DONE)
    claims = [claim for claim, _ in runs if claim.id in held]
    if hooks := {name for name in {claim.name for claim in claims} if is_failed_hook(name)}:
        unit.store.delete([claim.id for claim in claims if claim.name in hooks])
        claims = [claim for claim in claims if claim.name not in hooks]
    ended, done, new = [], State.DONE, tuple.__new__  # Calling `Change` would take twice as long.
    for job in claims:
        meta = json.loads(job.meta) if job.meta else {}
        options = options_in(job) if job.options_json else NO_OPTIONS
        ended.append(new(Change, (job.id, job.name, job.queue, meta, done, job.group, options)))
    unit.record("queuety_jobs_ended", ended)
    return held


def _apply(unit: UnitOfWork, runs: Sequence[tuple[JobRow, Outcome]]) -> list[JobRow]:
    """Apply outcomes other than success to rows that this transaction has locked."""
    if not runs:
        return []
    store, now = unit.store, unit.store.now()
    offset = now - time.monotonic()
    rows = [advance(row, outcome, now) for row, outcome in runs]
    attempts = [attempt_of(row, outcome, now, offset) for row, outcome in runs]
    _save(unit, rows, [attempt for attempt in attempts if attempt])
    hooks = [failed_hook_job(row, run[1]) for row, run in zip(rows, runs, strict=True)]
    store.insert([job for job in hooks if job])
    _release(unit, {ClaimKey(row.id, row.token or 0): row.holds for row, _ in runs if row.holds})
    parked = [KeyEvent("parked", r.wait_key, r) for r in rows if r.wait_key and r.status in PARKED]
    left = [
        KeyEvent("left", old.wait_key, old)
        for (old, outcome), new in zip(runs, rows, strict=True)
        if old.wait_key and new.status != "ready" and not outcome.begun
    ]
    unit.notice([event for event in (*parked, *left) if unit.is_kept(event.key)])
    keys = {event.key for event in parked}
    _wake_if_present(unit, [k for k in keys if not (unit.is_kept(k) or is_unknown_job_key(k))])
    unit.record("queuety_jobs_ended", [_change(row) for row in rows if row.status in ENDED])
    return rows


def _save(unit: UnitOfWork, rows: Sequence[JobRow], attempts: Sequence[AttemptRow] = ()) -> None:
    unit.store.update(_PROGRESS, [*map(_id_and_progress, rows)], attempts)


def _release(unit: UnitOfWork, holds: dict[ClaimKey, str]) -> None:
    """Tell the keepers of claims that have ended. Each value is a row's `holds` column."""
    held = [(claim, key) for claim, keys in holds.items() for key in json.loads(keys)]
    unit.notice([KeyEvent("released", key, claim=claim) for claim, key in held])


def _wake_if_present(unit: UnitOfWork, keys: Sequence[str]) -> None:
    """Check after parking, under the cell's lock, so that a wake-up cannot fall in between."""
    unit.cells.lock(keys)
    if present := [key for key in keys if is_live(unit.cells.cell(key), unit.store.now())]:
        unit.store.wake(Query(statuses=PARKED, wait_keys=present))


def _lock(unit: UnitOfWork, ids: Sequence[int], statuses: Sequence[Status]) -> list[JobRow]:
    if not ids:
        return []
    rows = unit.store.select(Query(ids=ids, order="id"), lock="wait", bodies=False)
    return [row for row in rows if row.status in statuses]


def _renewed(row: JobRow, now: float, delay: float) -> JobRow:
    """Return the row as if newly pushed, but remembering whether it has run in part."""
    status: Status = "delayed" if delay else "ready"
    fresh: dict[str, Any] = _AS_PUSHED | {"begun": row.begun}
    return row._replace(status=status, available_at=now + delay, note=None, **fresh)


def _change(row: JobRow) -> Change:
    meta = json.loads(row.meta) if row.meta else {}
    return Change(row.id, row.name, row.queue, meta, row.state, row.group, row.options)

"""The transactions of a running job. Each may be repeated after it has committed."""

from dataclasses import replace
from typing import Any, NamedTuple

from queuety_core import Duration, Transaction, as_seconds
from queuety_durable.cells import StepEntry, WaitEntry, header_key, key_of, lock_header


class WaitStatus(NamedTuple):
    """How a wait for a signal stands at the time `now`."""

    entry: WaitEntry
    signal: dict[str, Any] | None
    """Its cell, if it has been sent."""
    now: float


def store_undo(tx: Transaction, job_id: int, name: str, *, undone: bool) -> None:
    """Record that a step owes no undo any more. It is not `undone` if the code has none now."""
    key = key_of(job_id, "step", name)
    stored = tx.get_many([header_key(job_id), key]).get(key)
    if stored and (entry := StepEntry(**stored)).owes_undo:
        header, times = lock_header(tx, job_id), entry.times_undone + undone
        tx.set(header_key(job_id), replace(header, undos_owed=header.undos_owed - 1))
        tx.set(key, replace(entry, owes_undo=False, undone=undone, times_undone=times))


def sleep_left(tx: Transaction, job_id: int, name: str, seconds: Duration) -> float:
    """Begin a sleep unless it has begun, and return the seconds that remain.

    A length is checked only when it is used: `deadline - now` is negative on the run that resumes.
    """
    key = key_of(job_id, "sleep", name)
    stored = tx.get_many([header_key(job_id), key]).get(key)
    if stored:
        entry = WaitEntry(**stored)
    else:
        entry = _begin_wait(tx, job_id, key, as_seconds(seconds, "seconds"))
    return (entry.until or 0) - tx.now


def look_for_signal(
    tx: Transaction, job_id: int, name: str, timeout: Duration | None
) -> WaitStatus:
    """Begin a wait for a signal unless it has begun, and return how it stands."""
    key, signal_key = key_of(job_id, "wait", name), key_of(job_id, "signal", name)
    cells = tx.get_many([header_key(job_id), key, signal_key])
    sent = signal_key in cells
    entry = WaitEntry(**cells[key]) if key in cells else None
    # A retried job would meet its stored timeout again, so a wait that got nothing starts over.
    if entry is None or (
        entry.retries < lock_header(tx, job_id).retries and (entry.timed_out or not sent)
    ):
        length = None if timeout is None else as_seconds(timeout, "timeout")
        entry = _begin_wait(tx, job_id, key, length)
    if not sent and entry.until is not None and entry.until <= tx.now:
        tx.set(key, entry := replace(entry, timed_out=True))
    return WaitStatus(entry, cells.get(signal_key), tx.now)


def _begin_wait(tx: Transaction, job_id: int, key: str, seconds: float | None) -> WaitEntry:
    header = lock_header(tx, job_id)
    until = None if seconds is None else tx.now + seconds
    entry = WaitEntry(header.entries + 1, tx.now, until, header.retries)
    tx.set(header_key(job_id), replace(header, entries=entry.number))
    tx.set(key, entry)
    return entry

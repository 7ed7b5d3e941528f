"""The rule: when a stored job can do the work of a push, and what the push changes in it."""

import math
from typing import Any

from queuety_core import JobRow, NewJob
from queuety_expiry import deadline_of, expiring
from queuety_unique.lines import WAITS_FOR, due_at
from queuety_unique.options import is_debounced, terms_of

_FIXED = ("queue", "priority", "max_attempts", "group")


def due_of(job: NewJob, now: float, first_push: float) -> float:
    asked, terms = now + job.delay if job.at is None else job.at, terms_of(job.options_json)
    if terms.debounce is None:
        return asked
    return max(asked, min(now + terms.debounce, first_push + terms.debounce_max))


def has_expired(row: JobRow, now: float) -> bool:
    return row.status != "processing" and deadline_of(row) <= now


def can_do_work_of(row: JobRow, job: NewJob, now: float) -> bool:
    """Whether the stored job will run, and has yet to read its data."""
    terms = terms_of(job.options_json)
    if row.finished_at or row.cancelling or row.name != job.name or has_expired(row, now):
        return False
    if _has_started(row):
        return terms.unique_until == "ended" and terms.debounce is None
    return terms.merges


def merged(row: JobRow, job: NewJob, due: float, now: float) -> dict[str, Any] | None:
    """Return the columns that a push changes in a job that can do its work.

    None says that a new job must take its place, since those columns cannot be changed.
    """
    if is_debounced(job):
        if any(getattr(row, name) != getattr(job, name) for name in _FIXED):
            return None
        newest = {"payload": job.payload, "payload_marks": job.payload_marks, "meta": job.meta}
        return newest | _timing(row, due, now) | expiring(job, later_deadline(row, job, due))
    if _has_started(row):
        return {}
    changes = _timing(row, due, now) if max(due, now) < row.available_at else {}
    if deadline_of(row) < math.inf:
        changes |= expiring(row, later_deadline(row, job, due))
    return changes


def later_deadline(row: JobRow, job: NewJob, due: float) -> float:
    """A job that stands for two pushes is of use until both have expired."""
    return max(deadline_of(row), deadline_of(job, due))


def _has_started(row: JobRow) -> bool:
    """Its further attempts and its stored steps all belong to what it read then."""
    return bool(row.status == "processing" or row.begun or row.attempts)


def _timing(row: JobRow, due: float, now: float) -> dict[str, Any]:
    if row.status == "waiting" and row.waits_for == WAITS_FOR:
        return {"available_at": due}
    # A job at a lock or a rate limit was due already, and keeps its turn there.
    return {} if row.wait_key else due_at(due, now)

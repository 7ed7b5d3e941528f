"""The check before each run. Timers can be late, so this is what keeps a late run from starting."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from queuety_core import Cancel, Query, Run, Transaction, current
from queuety_expiry import deadlines

_READING_SECONDS = 0.1
_MARGIN_SECONDS = 1.0


class _Reading(NamedTuple):
    """The database's time, as a job of the claim with this token read it."""

    token: int
    asked_at: float
    now: float


class CancelIfExpired:
    """Cancels the job instead of running it, once its moment has passed."""

    _reading: _Reading | None = None

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        run = current()
        expiry = run.options[deadlines.EXPIRES]
        if isinstance(expiry, str):
            deadline = deadlines.as_moment(expiry)
        else:
            deadline = run.transact(lambda tx: _store_moment(tx, run.id))
        if self._has_passed(deadline, run):
            raise Cancel(deadlines.expiry_reason(deadline))
        return next(job)

    def _has_passed(self, deadline: float, run: Run) -> bool:
        """Jobs that were claimed together share a fresh reading, unless their moment is near."""
        last, token, moment = self._reading, run.claim.token, time.monotonic()
        is_fresh = last and last.token == token and moment - last.asked_at < _READING_SECONDS
        if not (last and is_fresh and deadline > last.now + _MARGIN_SECONDS):
            self._reading = last = _Reading(token, moment, run.now)
        return deadline <= last.now


def _store_moment(tx: Transaction, job_id: int) -> float:
    [row] = tx.select(Query(ids=[job_id]))
    tx.update({job_id: deadlines.expiring(row, deadline := deadlines.deadline_of(row))})
    return deadline

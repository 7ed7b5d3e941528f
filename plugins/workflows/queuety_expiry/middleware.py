"""The check before each run. Timers can be late, so this is what keeps a late run from starting."""

from collections.abc import Callable
from typing import Any

from queuety_core import Cancel, Query, Transaction, current
from queuety_expiry import deadlines


class CancelIfExpired:
    """Cancels the job instead of running it, once its moment has passed."""

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        run = current()
        expiry = run.options[deadlines.EXPIRES]
        if isinstance(expiry, str):
            deadline = deadlines.as_moment(expiry)
        else:
            deadline = run.transact(lambda tx: _store_moment(tx, run.id))
        if deadline <= run.now:
            raise Cancel(deadlines.expiry_reason(deadline))
        return next(job)


def _store_moment(tx: Transaction, job_id: int) -> float:
    [row] = tx.select(Query(ids=[job_id]))
    tx.update({job_id: deadlines.expiring(row, deadline := deadlines.deadline_of(row))})
    return deadline

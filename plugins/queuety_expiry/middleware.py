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
        if not isinstance(expiry, str):
            expiry = run.transact(lambda tx: _store_moment(tx, run.id))
        if (deadline := deadlines.as_moment(expiry)) <= run.now:
            raise Cancel(deadlines.reason(deadline))
        return next(job)


def _store_moment(tx: Transaction, job_id: int) -> str:
    [row] = tx.select(Query(ids=[job_id]))
    moment = deadlines.as_text(deadlines.deadline_of(row))
    tx.update({job_id: deadlines.columns_for(row, moment)})
    return moment

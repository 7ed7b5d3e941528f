"""The option `expires`: a job that is too late to be of use is cancelled instead of run."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from queuety_core import Change, Flag, Option, Query, Queuety, Transaction, hookimpl, parse_time
from queuety_expiry.deadlines import EXPIRES, deadline_of, expiring, expiry_reason, parse

__all__ = ["deadline_of", "expiring", "expiry_reason"]


@hookimpl
def queuety_options() -> dict[str, Option]:
    from queuety_expiry.middleware import CancelIfExpired
    from queuety_expiry.pushes import around_push

    flag = Flag("Cancel it this long after it is due (2h), or at a time.", "TIME", parse_time)
    option = Option(parse, around_push=around_push, middleware=CancelIfExpired(), flag=flag)
    return {EXPIRES: option}


@hookimpl
def queuety_timers(app: Queuety) -> dict[str, Callable[[Mapping[str, Any]], None]]:
    from queuety_expiry import timers

    return {timers.PREFIX: partial(timers.on_due, app)}


@hookimpl
def queuety_jobs_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := _expiring(jobs):
        from queuety_expiry.timers import own_key

        for job in ours:
            tx.remove(own_key(job.id))


@hookimpl
def queuety_jobs_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    """Clear the expiry: whoever retries a job wants it to run."""
    if ids := [job.id for job in _expiring(jobs)]:
        rows = tx.select(Query(ids=ids))
        tx.update({row.id: expiring(row, math.inf) for row in rows})


def _expiring(jobs: Sequence[Change]) -> list[Change]:
    return [job for job in jobs if EXPIRES in job.options]

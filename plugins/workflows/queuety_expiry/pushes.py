"""What a push does for the jobs that expire: it works out their moments, and sets timers."""

from collections.abc import Callable, Sequence

from queuety_core import HolderId, NewJob, Query, Transaction
from queuety_expiry import deadlines, timers


def around_push(
    tx: Transaction, jobs: Sequence[NewJob], insert: Callable[[Sequence[NewJob]], list[int]]
) -> list[int]:
    now = tx.now
    stored = [_as_stored(job, now) for job in jobs]
    ids = insert(stored)
    checks: dict[int, float] = {}
    to_read: list[int] = []
    for job_id, job in zip(ids, stored, strict=True):
        if isinstance(job_id, HolderId):
            continue  # That job was not stored, and the holder has a timer of its own.
        if isinstance(expiry := deadlines.expiry_of(job), str):
            checks[job_id] = deadlines.as_moment(expiry)
        elif expiry:
            to_read.append(job_id)
    rows = tx.select(Query(ids=to_read)) if to_read else []
    timers.set_timers(tx, checks | timers.next_checks(rows, now))
    return ids


def _as_stored(job: NewJob, now: float) -> NewJob:
    """Replace a duration by its moment, if it is known when the job will be due."""
    seconds = deadlines.expiry_of(job)
    if seconds is None or isinstance(seconds, str):
        return job
    if job.status == "waiting":
        # Waking a job only ever lowers its `available_at`, which so comes to say when that was.
        return job._replace(at=deadlines.LAST_MOMENT)
    due = now + job.delay if job.at is None else job.at
    return job._replace(**deadlines.expiring(job, due + seconds))

"""Follows what is done to a task's job from outside. It loads no serializer."""

import json
from collections.abc import Sequence

from queuety_celery.keys import ENDING_JOB, START, TASK_ID, key, result_key
from queuety_celery.writes import reported
from queuety_core import Change, JobRow, NewJob, Query, State, Transaction

_FIRST = 2**31 - 1


def on_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    """Have a runner report each ending that its task has not, since that takes Celery's code."""
    known = tx.part(reported)
    if ids := [job.id for job in jobs if job.state is not State.DONE and job.id not in known]:
        tx.insert([*map(_report, tx.store.select(Query(ids=ids, order="id")))])


def on_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    """Let a task that a person retries run, and have `get()` wait for that run."""
    metas = {job.id: {k: v for k, v in job.meta.items() if k != START} for job in jobs}
    tx.update({id: {"meta": json.dumps(meta)} for id, meta in metas.items()})
    for job in jobs:
        tx.remove(result_key(job.meta[TASK_ID]))
        tx.remove(key("revoked", job.meta[TASK_ID]))


def _report(row: JobRow) -> NewJob:
    has_failed = row.status == "failed"
    facts = {
        "job": row.id,
        "task": row.name,
        "error_class": (row.error_class or "Error") if has_failed else None,
        "reason": (row.error if has_failed else row.note) or "",
        "was_started": bool(row.begun) and START in json.loads(row.meta or "{}"),
    }
    return NewJob(
        f'{json.dumps(facts)[:-1]}, "message": {row.payload}}}', ENDING_JOB, row.queue, _FIRST
    )

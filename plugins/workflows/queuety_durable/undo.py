"""The job that undoes the steps of another, which has failed for good or been cancelled.

Every process loads this module to register that job, so the job imports the rest when it runs.
"""

import inspect
import json
import random
from collections.abc import Awaitable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from queuety_core import (
    Change,
    Defer,
    Dispatchable,
    Fail,
    JobRecord,
    NewJob,
    Skip,
    StoredValue,
    Transaction,
    UnknownJob,
    current,
)

if TYPE_CHECKING:
    from queuety_durable.replay import Replay

UNDO = "queuety:undo"

_MAX_ATTEMPTS = 10
_UNKNOWN_JOB_RETRY = 15
_FIRST_PAUSE = 2
_LONGEST_PAUSE = 3600


def undo_job_for(job: JobRecord) -> NewJob:
    """Carry the job's own payload, since it may be deleted before its steps are undone.

    This bypasses `prepare`, whose size limit would raise in the transaction that ends the job.
    """
    carried = {"job_id": job.id, "name": job.name, "payload": job.payload, "meta": job.meta}
    payload = json.dumps({**carried, "payload_marks": job.stored_payload.marks})
    return _like(job, payload, {**job.meta, "undoes": job.id})


def undo_job_after(missed: JobRecord, misses: int) -> NewJob:
    """Replace an undo job that middleware skipped, or whose error it swallowed.

    Undo jobs that collided at a lock would collide again after equal delays, so add jitter.
    """
    longest = min(_FIRST_PAUSE * 2 ** min(misses, 20), _LONGEST_PAUSE)
    job = _like(missed, missed.stored_payload.text, missed.meta)
    note = f"Job {missed.id} ended as {missed.state} before all steps were undone."
    return job._replace(status="delayed", delay=random.uniform(longest / 2, longest), note=note)


def _like(job: JobRecord, payload: str, meta: dict[str, Any]) -> NewJob:
    """Return an undo job with that job's queue, priority and group."""
    from queuety_durable.cells import PLUGIN

    undo = NewJob(payload, UNDO, job.queue, job.priority, _MAX_ATTEMPTS, json.dumps(meta))
    return undo.in_group(job.group).needing(PLUGIN)


def job_undone_by(job: Change | JobRecord) -> int | None:
    job_id = job.meta.get("undoes") if job.name == UNDO else None
    return job_id if isinstance(job_id, int) else None


class Undo(Dispatchable, name=UNDO):
    """Replays a stopped job's `handle`, and calls the undos that it finds, latest first."""

    job_id: int
    name: str
    payload: dict[str, Any]
    meta: dict[str, Any]
    payload_marks: str | None

    def handle(self) -> object:
        from queuety_durable.current_journal import journals

        run = current()
        replay = run.transact(self._open)
        if not replay.owed:
            return self._report(replay)
        payload = StoredValue(json.dumps(self.payload), self.payload_marks)
        try:
            job = run.app.build(self.name, payload)
        except UnknownJob:
            reason = f"It needs a worker that knows the job {self.name!r}."
            raise Defer(_UNKNOWN_JOB_RETRY, reason, waits_for="code") from None
        run.part(journals)[self.job_id] = replay
        returned = None
        with self._as_the_job(), replay.handling():
            returned = job.handle()
        if inspect.isawaitable(returned):
            return self._finish(replay, returned)
        return self._report(replay) if replay.has_found_all else self._finish(replay, None)

    def _as_the_job(self) -> AbstractContextManager[None]:
        """`handle` must reach the same steps as before, and its branches may depend on these."""
        run = current()
        return run.acting_for(
            self.job_id, self.name, meta=self.meta, group=run.group, attempt=run.attempt
        )

    def _open(self, tx: Transaction) -> "Replay":
        from queuety_durable.cells import lock_headers, read_records
        from queuety_durable.replay import Replay

        header = lock_headers(tx, [self.job_id]).get(self.job_id)
        if header is None or header.undo_job != current().id:
            raise Skip(f"Job {self.job_id} has run again since, or has a later undo job.")
        return Replay(self.job_id, header, read_records(tx, self.job_id))

    async def _finish(self, replay: "Replay", handling: Awaitable[object] | None) -> object:
        from queuety_durable.async_calls import run_undos

        try:
            with self._as_the_job():
                if handling:
                    with replay.handling():
                        await handling
                if replay.undo_task:
                    await replay.undo_task
                elif not replay.has_found_all and replay.error is None:
                    await run_undos(replay)
        finally:
            if replay.undo_task:
                replay.undo_task.cancel()
        return self._report(replay)

    def _report(self, replay: "Replay") -> object:
        if replay.error:
            raise replay.error
        if replay.missing:
            names = ", ".join(f'"{name}"' for name in replay.missing)
            raise Fail(
                f"These steps of job {self.job_id} were not undone, because its handle() no "
                f"longer comes to them: {names}. It must take the same way on every run."
            )
        return {"undone": replay.with_undo}

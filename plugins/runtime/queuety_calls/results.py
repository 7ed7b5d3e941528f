"""Waits for a job, and reads what it returned."""

from typing import Any

from queuety_core import Duration, JobNotFound, JobRecord, Queuety, QueuetyError, State, as_id


class JobNotDone(QueuetyError):
    """The job has no result, because it failed, was skipped or was cancelled."""

    record: JobRecord


def result(app: Queuety, id: int, timeout: Duration | None = None) -> Any:
    if as_id(id) == id == 0:
        raise JobNotFound(
            "There is no job 0. A push returns that while it waits for your transaction on "
            "another database to commit. Push after the commit to learn the id."
        )
    job = app.wait(id, timeout)
    if job.state is not State.DONE:
        has_failed = job.state is State.FAILED
        ending, why = ("failed", job.error) if has_failed else (f"was {job.state}", job.reason)
        error = JobNotDone(f"Job {job.id}, {job.name}, {ending}. {why or ''}".rstrip())
        error.record = job
        raise error
    return app.decode(job.stored_result, f"The result of job {job.id}", returned_by=job.name)

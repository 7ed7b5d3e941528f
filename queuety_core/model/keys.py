"""The cell keys, wait keys and job names that the kernel keeps for itself.

They are stored in users' databases, so a change to any of these texts needs a migration.
"""

from collections.abc import Iterable

PAUSED = "queuety:paused:"
"""While the cell with this prefix and a queue's name exists, nothing is claimed from the queue."""

WORKER = "queuety:worker:"
"""With a worker's id, the cell that its heartbeat renews."""

UNKNOWN_JOB = "queuety:unknown:"
"""With a job's name, the key on which it waits for a worker that knows the name."""

LAST_COMMIT = "queuety:commit:"
"""With a job's id, the cell that names the last transaction that the job committed."""

FAILED_HOOK = ":failed"
"""Ends the name of the short-lived job that calls another job's `failed()`."""


def unknown_job_keys(names: Iterable[str]) -> list[str]:
    """Return the keys on which jobs of these names wait, if a worker did not know them."""
    return [UNKNOWN_JOB + name + suffix for name in names for suffix in ("", FAILED_HOOK)]


def is_unknown_job_key(key: str | None) -> bool:
    return key is not None and key.startswith(UNKNOWN_JOB)


def is_failed_hook(job_name: str) -> bool:
    return job_name.endswith(FAILED_HOOK)


def is_internal_job(job_name: str) -> bool:
    """Whether a plugin runs this job for its own ends, so that lists of jobs leave it out."""
    return job_name.startswith("queuety:")

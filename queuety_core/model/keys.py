"""The cell keys, wait keys and job names that the kernel keeps for itself.

They are stored in users' databases, so a change to any of these texts needs a migration.
"""

import hashlib

PAUSED = "queuety:paused:"
"""While the cell with this prefix and a queue's name exists, nothing is claimed from the queue."""

WORKER = "queuety:worker:"
"""With a worker's id, the cell that its heartbeat renews."""

LIMIT = "queuety:gate:"
"""With a limit's key, the cell that holds its slots, and the key that blocked jobs wait on."""

UNKNOWN_JOB = "queuety:unknown:"
"""With a job's name, the key on which it waits for a worker that knows the name."""

LAST_COMMIT = "queuety:commit:"
"""With a job's id, the cell that names the last transaction that the job committed."""

STREAM = "queuety:stream:"
"""With a job's id and a name, the cell that says how long that stream of the job is."""

STREAM_CHUNK = "queuety:entries:"
"""Likewise, with a number, a cell that holds some of the stream's entries."""

FAILED_HOOK = ":failed"
"""Ends the name of the short-lived job that calls another job's `failed()`."""


def limit_key(name: str) -> str:
    """Return the key of a limit's cell. It is a digest, since the name may be unfit to store."""
    return f"{LIMIT}#{hashlib.blake2b(name.encode(), digest_size=16).hexdigest()}"


def is_limit_key(key: str | None) -> bool:
    return key is not None and key.startswith(LIMIT)


def is_unknown_job_key(key: str | None) -> bool:
    return key is not None and key.startswith(UNKNOWN_JOB)


def lapse_chunk_key(limit_key: str, number: int) -> str:
    """Return the key of a cell that holds some of a rate limit's lapse times."""
    return f"queuety:lapses:{number}:{limit_key.removeprefix(LIMIT)}"


def is_failed_hook(job_name: str) -> bool:
    return job_name.endswith(FAILED_HOOK)


def is_internal_job(job_name: str) -> bool:
    """Whether a plugin runs this job for its own ends, so that lists of jobs leave it out."""
    return job_name.startswith("queuety:")

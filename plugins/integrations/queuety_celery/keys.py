"""The names under which tasks keep things in the database."""

import hashlib
import json

from queuety_core import JobRow

TASK_ID = "queuety:celery"
"""In a job's `meta`, the id of its task."""
START = "queuety:celery-start"
"""In a job's `meta`, that a worker was allowed to start it."""

WRITES, PERMITS = "celery:writes", "celery:permits"
"""The channels."""

JOIN_JOB, ENDING_JOB = "queuety:celery-chord", "queuety:celery-ending"

REVOCATIONS = "celery:revocations"
"""The cell that exists while anything is revoked. It lists each revoked stamp as its name, its
value and when it lapses."""

_LONGEST = 200


def key(kind: str, id: object) -> str:
    """Return the key for one of Celery's ids, which may be any text."""
    text = str(id)
    if len(text) > _LONGEST or not text.isprintable():
        text = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
    return f"celery:{kind}:{text}"


def task_id_of(row: JobRow) -> str | None:
    """Return None for a job that is no task's."""
    task_id: str | None = json.loads(row.meta or "{}").get(TASK_ID)
    return task_id


def result_key(task_id: str) -> str:
    return key("result", f"task:{task_id}")


def part_prefix(group_id: str) -> str:
    """Return how the keys of a chord's parts start. No other chord's start like that."""
    return f"celery:part:{hashlib.sha256(str(group_id).encode()).hexdigest()[:32]}:"

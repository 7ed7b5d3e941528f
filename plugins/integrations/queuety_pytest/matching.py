"""Decides which stored jobs an assertion is about."""

import inspect
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from queuety_core import (
    InvalidArgument,
    JobFunction,
    JobRecord,
    PayloadError,
    Queuety,
    UnknownJob,
    suggestion,
)
from queuety_encryption import encrypted_places

_MOST_LISTED = 20


@dataclass(frozen=True)
class Pattern:
    """The name, fields and queue that an assertion asks for. None matches any."""

    name: str | None
    fields: Mapping[str, Any]
    queue: str | None
    example: Any = None
    """The job object that `fields` were written from, if one was given."""

    def matches(self, app: Queuety, job: JobRecord) -> bool:
        if self.name not in (None, job.name) or self.queue not in (None, job.queue):
            return False
        return all(
            field in job.payload and self._field_matches(app, job, field) for field in self.fields
        )

    def _field_matches(self, app: Queuety, job: JobRecord, field: str) -> bool:
        wanted = self.fields[field]
        is_encrypted = any(at[0] == field for at in encrypted_places(job.stored_payload))
        if wanted == job.payload[field] and not is_encrypted:
            return True
        # Equal values may be written differently, as the members of a set are.
        typed = wanted if self.example is None else getattr(self.example, field)
        found = _typed(app, job, field)
        is_secret = is_encrypted and hasattr(found, "get_secret_value")
        return bool(typed == found or (is_secret and typed == found.get_secret_value()))

    def __str__(self) -> str:
        fields = f" with {dict(self.fields)!r}" if self.fields else ""
        queue = f' in the queue "{self.queue}"' if self.queue else ""
        return f"{self.name or 'any job'}{fields}{queue}"


def pattern_for(
    app: Queuety, job: Any, fields: Mapping[str, Any] | None, queue: str | None
) -> Pattern:
    """Refuse a misspelt name or field, with which `assert_not_pushed` could never fail."""
    if not isinstance(fields, Mapping | None):
        raise InvalidArgument(f"payload must map fields to their values, not be {fields!r:.80}.")
    if job is None:
        return Pattern(None, fields or {}, queue)
    if not (isinstance(job, str | JobFunction) or inspect.isclass(job)):
        prepared = app.prepare(job, fields)
        return Pattern(prepared.name, json.loads(prepared.payload), queue, job)
    try:
        kind = app.job_type(job)
    except UnknownJob:
        if isinstance(job, str) and app.jobs(name=job, limit=1):
            return Pattern(job, fields or {}, queue)  # Pushed by name, for another program.
        raise
    known = kind.schema.get("properties", {})
    for field in fields or ():
        if field not in known:
            raise InvalidArgument(f'{kind.name} has no field "{field}".{suggestion(field, known)}')
    return Pattern(kind.name, fields or {}, queue)


def listing(jobs: Iterable[JobRecord]) -> str:
    lines = [
        f"  {job.id} {job.name} {job.payload!r:.200} in {job.queue!r}: {job.state}"
        + (f" ({job.error:.200})" if job.error else "")
        for job in jobs
    ]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"  and {len(lines) - _MOST_LISTED} more"]
    return "\n".join(["The queue holds:", *lines]) if lines else "The queue is empty."


def _typed(app: Queuety, job: JobRecord, field: str) -> Any:
    """Return a field as the job's `handle` would see it, if its class is at hand."""
    try:
        return getattr(app.build(job.name, job.stored_payload), field)
    except UnknownJob:
        return app.decode(job.stored_payload)[field]
    except PayloadError:
        return job.payload[field]

"""What the app reports: jobs, their attempts, queues, workers and limits."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from queuety_core.model.keys import GROUP, OPTIONS


class State(StrEnum):
    PENDING = "pending"
    PROCESSING = "processing"
    DONE = "done"
    FAILED = "failed"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self not in (State.PENDING, State.PROCESSING)


@dataclass(frozen=True)
class Attempt:
    """One run of a job. `outcome` says whether it used up an attempt."""

    number: int
    worker: str | None
    started_at: datetime
    finished_at: datetime
    outcome: str
    error_class: str | None
    message: str | None
    traceback: str | None


@dataclass(frozen=True)
class Progress:
    fraction: float
    message: str


@dataclass(frozen=True)
class UnstoredResult:
    """Stands in for a result that was too large or not JSON, since None would be a lie."""

    unstored: str
    """Why it could not be stored."""


class MarkedPayload(dict[str, Any]):
    """A payload that remembers its text, because parsing drops the marks in its white space."""

    text: str | None = None


def parse_payload(text: str) -> dict[str, Any]:
    payload: dict[str, Any] = json.loads(text)
    if "\t" in text:
        payload = MarkedPayload(payload)
        payload.text = text
    return payload


def marked_text(payload: object) -> str | None:
    """Return the stored text of a record's payload, if it has marks and has not been changed."""
    text = payload.text if isinstance(payload, MarkedPayload) else None
    return text if text and repr(json.loads(text)) == repr(payload) else None


def payload_text(payload: Mapping[str, Any]) -> str:
    return marked_text(payload) or json.dumps(payload)


@dataclass(frozen=True)
class JobRecord:
    """A stored job as it was when it was read."""

    id: int
    name: str
    queue: str
    payload: dict[str, Any]
    meta: dict[str, Any]
    state: State
    priority: int
    attempts: int
    max_attempts: int | None
    result: Any
    error: str | None
    reason: str | None
    progress: Progress | None
    worker: str | None
    created_at: datetime
    available_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    history: tuple[Attempt, ...]
    group: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """Its values for the options that plugins declare, in their JSON form."""

    @property
    def payload_json(self) -> str:
        """The payload as text, which also says which fields were unset or given by position."""
        return payload_text(self.payload)


@dataclass(frozen=True)
class JobType:
    """A registered job, for tools that offer to push one."""

    name: str
    queue: str
    schema: dict[str, Any]
    """The payload's JSON Schema."""


@dataclass(frozen=True)
class Stats:
    """Jobs per state. `ready` is the part of `pending` that could start now."""

    pending: int = 0
    processing: int = 0
    done: int = 0
    failed: int = 0
    skipped: int = 0
    cancelled: int = 0
    ready: int = 0


@dataclass(frozen=True)
class QueueInfo:
    name: str
    stats: Stats
    paused: bool
    workers: int
    oldest_wait: float | None


@dataclass(frozen=True)
class WorkerInfo:
    id: str
    host: str
    pid: int
    queues: tuple[str, ...]
    processes: int
    threads: int
    started_at: datetime
    seen_at: datetime
    version: str = "0.1.0"
    """Of Queuety. The first release does not report its version."""


@dataclass(frozen=True)
class LimitInfo:
    key: str
    label: str
    capacity: int
    used: int
    holders: tuple[int, ...]
    waiting: int
    closed_until: datetime | None = None
    """When a limit that admits no job at all will do so again."""


class Change(NamedTuple):
    """A job that has just ended, been retried or been deleted, as hooks see it."""

    id: int
    name: str
    queue: str
    meta: dict[str, Any]
    state: State
    """The state it ended in; for a retry or a deletion, the state it had until then."""

    @property
    def group(self) -> str | None:
        return self.meta.get(GROUP)

    @property
    def options(self) -> dict[str, Any]:
        """Its values for the options that plugins declare."""
        return self.meta.get(OPTIONS) or {}


@dataclass(frozen=True)
class RunReport:
    """One settled run, as a worker's observers see it."""

    id: int
    name: str
    queue: str
    attempt: int
    outcome: str
    state: State
    seconds: float
    detail: str | None
    traceback: str | None


@dataclass(frozen=True)
class StreamEntry:
    """One value that a job appended to a stream. Numbers start at 1, and have no gaps."""

    number: int
    attempt: int
    at: datetime
    value: Any


@dataclass(frozen=True)
class StreamInfo:
    """One of a job's streams. A full one has reached its cap, and lacks what came later."""

    job_id: int
    name: str
    length: int
    is_full: bool

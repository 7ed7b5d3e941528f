"""What the app reports: jobs, their attempts and their changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from types import MappingProxyType
from typing import Any, NamedTuple

from queuety_core.model.stored_value import StoredValue

NO_OPTIONS: Mapping[str, Any] = MappingProxyType({})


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

    @property
    def seconds(self) -> float:
        return (self.finished_at - self.started_at).total_seconds()


@dataclass(frozen=True)
class Progress:
    fraction: float
    message: str


@dataclass(frozen=True)
class UnstoredResult:
    """Stands in for a result that was too large or not JSON, since None would be a lie."""

    unstored: str
    """Why it could not be stored."""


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
    stored_payload: StoredValue = field(default=StoredValue("{}"), repr=False)
    """For `Queuety.build`, which makes from it the very job that was pushed."""
    stored_result: StoredValue = field(default=StoredValue("null"), repr=False)
    """For `Queuety.decode`, which makes from it the very value that was returned."""


@dataclass(frozen=True)
class JobType:
    """A registered job, for tools that offer to push one."""

    name: str
    queue: str
    schema: dict[str, Any]
    """The payload's JSON Schema."""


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
    needed: int = 1
    """The room that its next job needs."""

    @property
    def has_room(self) -> bool:
        return self.used + self.needed <= self.capacity and not self.closed_until


class Change(NamedTuple):
    """A job that has just ended, been retried or been deleted, as hooks see it."""

    id: int
    name: str
    queue: str
    meta: dict[str, Any]
    state: State
    """The state it ended in; for a retry or a deletion, the state it had until then."""
    group: str | None = None
    options: Mapping[str, Any] = NO_OPTIONS
    """Its values for the options that plugins declare."""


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

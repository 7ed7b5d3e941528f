"""What a search takes, and what the reports give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypedDict

from queuety_core import Caps, Duration, State


class Filters(TypedDict, total=False):
    """Narrow a set of jobs. A job must match all that are given."""

    ids: Sequence[int] | None
    state: State | str | None
    queue: str | None
    name: str | None
    error: str | None
    error_class: str | None
    since: datetime | Duration | None
    payload: Mapping[str, Any] | None
    meta: Mapping[str, Any] | None
    text: str | None
    group: str | None
    pending: str | None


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
    """The longest that any of its jobs has been ready, in seconds."""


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
    version: str
    """Of Queuety."""
    local_concurrency: dict[str, int] = field(default_factory=dict)
    """By queue, the most that this worker runs at once."""


@dataclass(frozen=True)
class GroupInfo:
    """One group of a queue. The jobs without a group have the name None, and no group cap."""

    name: str | None
    ready: int
    running: int
    caps: Caps = field(default_factory=Caps)

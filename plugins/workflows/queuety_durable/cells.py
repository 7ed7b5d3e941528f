"""The stored form of a job's steps: a header, and cells for each step, wait, signal and child.

A running job stores its steps under its claim. Whoever else writes any of a job's cells holds the
lock on its header.
"""

import contextlib
import os
import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from queuety_core import CLAIM_BYTES, InvalidArgument, Queuety, State, Transaction, as_name

_HEADERS = "durable:job:"

CellKind = Literal[
    "step", "value", "sleep", "wait", "signal", "undone", "tried", "child", "ending", "result"
]

PLUGIN = "durable"

STOPPED = (State.FAILED, State.CANCELLED)
"""The endings that undo a job's steps and cancel its children."""

TIMERS = "durable:timeout:"

PARENT = "durable:parent"
"""The key of a child's `meta` that names its parent."""

TIMED_OUT, UNSTORED = "timed out", "unstored"
"""The ways for a child to end that are not states of a job."""


def idempotency_key_of(seed: str, *parts: object) -> str:
    return str(uuid.uuid5(uuid.UUID(seed), ":".join(map(str, parts))))


def step_key_of(seed: str, name: str, times_undone: int) -> str:
    """An undone step needs a new key, or the other side would answer with the undone effect."""
    return idempotency_key_of(seed, "step", times_undone, name)


def header_key(job_id: int) -> str:
    # Padded, so that keys sort as ids do.
    return f"{_HEADERS}{job_id:019}"


def records_prefix(job_id: int) -> str:
    return f"durable:of:{job_id}:"


def key_of(job_id: int, part: CellKind, name: str = "") -> str:
    return f"{records_prefix(job_id)}{part}:" + name  # Formatting would change a (str, Enum).


class ChildId(NamedTuple):
    """Identifies a child among those of all jobs."""

    parent: int
    name: str

    @classmethod
    def in_meta(cls, meta: Mapping[str, Any]) -> "ChildId | None":
        """Return the child that a job's `meta` names. Anyone can push such `meta`."""
        match meta.get(PARENT):
            case {"job": int(parent), "name": str(name)} if 0 < parent < 2**63:
                with contextlib.suppress(InvalidArgument):
                    return cls(parent, as_name(name, "name"))
        return None

    def key(self, part: CellKind) -> str:
        return key_of(self.parent, part, self.name)

    @property
    def timer_key(self) -> str:
        return f"{TIMERS}{self.parent}:{self.name}"


@dataclass(frozen=True)
class Header:
    """What is known of a job's steps as a whole. Its cell is also the lock on all the others."""

    seed: str = field(default_factory=lambda: os.urandom(16).hex())
    """Sets this job's idempotency keys apart from those of the same id in another database."""
    entries: int = 0
    """How many steps, waits and children have been numbered."""
    undos_owed: int = 0
    retries: int = 0
    stopped: bool = False
    """Whether the job has failed or been cancelled, and has not been retried since."""
    deleted: bool = False
    undo_job: int | None = None
    undoing: bool = False
    """Whether `undo_job` is pending or running."""
    undo_misses: int = 0
    """How many undo jobs in a row middleware has ended with undos still owed."""
    has_children: bool = False

    def after_step(self, owes_undo: bool) -> "Header":
        """Every step needs this, and `dataclasses.replace` takes several times as long."""
        new, owed = object.__new__(Header), self.undos_owed + owes_undo
        vars(new).update(vars(self), entries=self.entries + 1, undos_owed=owed)
        return new


@dataclass(frozen=True)
class StepEntry:
    """A step that has finished. Its value is in a cell of its own."""

    number: int
    at: float
    owes_undo: bool
    undone: bool = False
    times_undone: int = 0


@dataclass(frozen=True)
class WaitEntry:
    """A sleep, or a wait for a signal."""

    number: int
    at: float
    until: float | None
    retries: int
    """The header's count when the wait began."""
    timed_out: bool = False


@dataclass(frozen=True)
class ChildEntry:
    """A job or flow that was pushed as a child. Its ending and result have their own cells."""

    number: int
    at: float
    until: float | None
    retries: int
    """The header's count when the wait began."""
    job: int | None
    flow: str | None
    job_name: str | None = None
    """Whose return annotation says how to read the result. A flow knows its own jobs' names."""
    owes_retry: bool = False
    """Whether the parent was retried before the child had ended, which put off its retry."""


@dataclass(frozen=True)
class ChildEnding:
    """How a child ended. It stands until the parent is retried, so that all runs see the same."""

    state: str
    reason: str = ""


@dataclass(frozen=True)
class Records:
    """All of a job's cells but the header, each kind by name.

    Values, signals and results stay as their cells hold them, for `StoredValue.from_cell`.
    """

    steps: dict[str, StepEntry]
    values: dict[str, Any]
    sleeps: dict[str, WaitEntry]
    waits: dict[str, WaitEntry]
    signals: dict[str, Any]
    tried: dict[str, bool]
    """Steps whose function has raised. They show how far a run has come."""
    children: dict[str, ChildEntry]
    endings: dict[str, ChildEnding]
    results: dict[str, Any]

    @classmethod
    def of(cls, job_id: int, cells: Mapping[str, Any]) -> Self:
        parts: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in cells.items():
            part, _, name = key.removeprefix(records_prefix(job_id)).partition(":")
            parts[part][name] = value
        return cls(
            {name: StepEntry(**entry) for name, entry in parts["step"].items()},
            parts["value"],
            {name: WaitEntry(**entry) for name, entry in parts["sleep"].items()},
            {name: WaitEntry(**entry) for name, entry in parts["wait"].items()},
            parts["signal"],
            parts["tried"],
            {name: ChildEntry(**entry) for name, entry in parts["child"].items()},
            {name: ChildEnding(**ending) for name, ending in parts["ending"].items()},
            parts["result"],
        )


def lock_header(tx: Transaction, job_id: int) -> Header:
    """Lock a job's header, which is created if there is none. Lock the job's row before that."""
    if stored := tx.get(header_key(job_id)):
        return Header(**stored)
    tx.need([job_id], PLUGIN)
    tx.set(header_key(job_id), header := Header())
    return header


def lock_headers(tx: Transaction, job_ids: Collection[int]) -> dict[int, Header]:
    """Lock those of the jobs' headers that exist.

    Most jobs have none, and locking an absent cell is a write, so one scan rules them out first.
    """
    if not job_ids:
        return {}
    page = tx.scan(_HEADERS, after=header_key(min(job_ids) - 1), limit=len(job_ids) + 1)
    last_scanned = max(page) if len(page) > len(job_ids) else None
    keys = {header_key(job_id): job_id for job_id in job_ids}
    likely = [key for key in keys if key in page or (last_scanned and key > last_scanned)]
    return {keys[key]: Header(**stored) for key, stored in tx.get_many(likely).items()}


def scan_headers(app: Queuety, *, after: int, limit: int) -> dict[int, Header]:
    """Return the headers of the jobs whose ids follow `after`, without locking them."""
    cells = app.scan(_HEADERS, after=header_key(after), limit=limit)
    return {int(key.removeprefix(_HEADERS)): Header(**cell) for key, cell in cells.items()}


def values_at_once(app: Queuety) -> int:
    """Return how many values to read together, since each may be as large as a payload."""
    return max(1, min(1000, 4 * CLAIM_BYTES // app.settings.max_payload_bytes))


def read_records(tx: Transaction, job_id: int) -> Records:
    return Records.of(job_id, tx.scan(records_prefix(job_id)))


def remove_all(tx: Transaction, job_ids: Collection[int]) -> None:
    # All scans come first, since each would flush the removals before it.
    parts = [key for job_id in job_ids for key in _record_keys(tx, job_id)]
    for key in [*map(header_key, job_ids), *parts]:
        tx.remove(key)


def _record_keys(tx: Transaction, job_id: int) -> list[str]:
    """A scan also reads the values, which may be large, so the keys come in small pages."""
    size = values_at_once(tx.app)
    keys = page = list(tx.scan(records_prefix(job_id), limit=size))
    while len(page) == size:
        page = list(tx.scan(records_prefix(job_id), after=page[-1], limit=size))
        keys += page
    return keys

"""The records that pass between the kernel and a driver.

Times are seconds since the epoch on the database's clock, and JSON is text. These are named
tuples because tens of thousands are built each second, straight from database rows.
"""

import itertools
import json
import operator
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from queuety_core.base.arguments import as_key, as_name, storable
from queuety_core.model.needs import with_needs
from queuety_core.model.records import State

Status: TypeAlias = Literal[
    "ready", "delayed", "waiting", "processing", "done", "failed", "skipped", "cancelled"
]
"""A job's state, with `pending` split in three: can run, waits for a time, waits for a key."""

PARKED: tuple[Status, ...] = ("delayed", "waiting")
PENDING: tuple[Status, ...] = ("ready", *PARKED)
LIVE: tuple[Status, ...] = (*PENDING, "processing")
ENDED: tuple[Status, ...] = ("done", "failed", "skipped", "cancelled")

CLAIM_BYTES = 16 * 2**20
"""A claim stops short of its limit once its payloads and `meta` have reached this size."""


def options_in(job: "NewJob | Claim | JobRow") -> dict[str, Any]:
    return json.loads(job.options_json) if job.options_json else {}


class NewJob(NamedTuple):
    """A checked job, about to be stored. It is available `at`, or else `delay` from now."""

    payload: str
    name: str
    queue: str = "default"
    priority: int = 0
    max_attempts: int | None = None
    meta: str | None = None
    unique_key: str | None = None
    unique_until_started: bool = False
    status: Status = "ready"
    delay: float = 0.0
    at: float | None = None
    wait_key: str | None = None
    note: str | None = None
    waits_for: str | None = None
    group: str | None = None
    options_json: str | None = None
    payload_marks: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        """The job's values for the options that plugins declare."""
        return options_in(self)

    def in_group(self, group: str | None) -> "NewJob":
        """Return the job in another group, or in none."""
        return self._replace(group=None if group is None else as_name(group, "group"))

    def with_options(self, options: Mapping[str, Any]) -> "NewJob":
        """Return the job with other values, in JSON form, for the options that plugins declare."""
        text = json.dumps({**options}, ensure_ascii=False, separators=(",", ":"))
        return self._replace(options_json=text if options else None)

    def needing(self, *plugins: str) -> "NewJob":
        """Return the job so that only a process with these plugins runs, ends or deletes it."""
        return self.with_options(with_needs(self.options, plugins))

    def parked(self, key: str, reason: str, *, waits_for: str = "other") -> "NewJob":
        """Return the job so that it waits until `key` is woken. `reason` is what `why` says."""
        return self._replace(
            status="waiting",
            wait_key=as_key(key),
            note=storable(reason),
            waits_for=as_name(waits_for, "waits_for"),
        )


class HolderId(int):
    """What `insert` gives a job that it did not store: the id of the one that holds its key."""


class Claim(NamedTuple):
    """What it takes to run a job. Its fields are columns of the job's row."""

    id: int
    token: int
    name: str
    queue: str
    payload: str | bytes
    """JSON, or its UTF-8. Bytes are parsed as they came, where text is converted four times."""
    meta: str | None
    attempts: int
    max_attempts: int | None
    begun: bool
    alone: bool
    unique_until_started: bool
    wait_key: str | None
    priority: int
    group: str | None = None
    options_json: str | None = None
    payload_marks: str | None = None

    @property
    def payload_text(self) -> str:
        return self.payload if isinstance(self.payload, str) else self.payload.decode()


class ClaimKey(NamedTuple):
    """Identifies a claim. An id alone does not: a job that is claimed again gets a new token."""

    id: int
    token: int

    @classmethod
    def of(cls, claim: Claim) -> "ClaimKey":
        return cls(claim.id, claim.token)

    @classmethod
    def of_all(cls, claims: Iterable[Claim]) -> Iterator["ClaimKey"]:
        """As `of` for each claim, but without a Python call apiece, for batches of thousands."""
        return map(tuple.__new__, itertools.repeat(cls), map(_ID_AND_TOKEN, claims))


_ID_AND_TOKEN = operator.attrgetter(*ClaimKey._fields)


class JobRow(NamedTuple):
    """A stored job. The defaults are what a newly inserted job has."""

    id: int
    name: str
    queue: str
    payload: str
    meta: str | None
    priority: int
    created_at: float
    status: Status
    available_at: float
    max_attempts: int | None
    unique_key: str | None
    unique_until_started: bool
    wait_key: str | None
    """What the job is parked on. It stays after the job is woken, until the job is settled."""
    note: str | None
    """A sentence for people. Nothing may depend on its words."""
    group: str | None = None
    options_json: str | None = None
    payload_marks: str | None = None
    """What the payload's JSON cannot say, as JSON: see `StoredValue`."""
    waits_for: str | None = None
    """The kind of thing that a parked job waits for, if it is not simply a time.

    The kernel's are "retry", "limit" and "code". Plugins name their own, such as "signal".
    After a colon, a plugin may add which one of the kind it is.
    """
    cost: int | None = None
    """The room that a job needs in the rate limit that it is parked on, if that is not one."""
    attempts: int = 0
    """Attempts used up."""
    token: int | None = None
    worker: str | None = None
    lease_until: float | None = None
    started_at: float | None = None
    finished_at: float | None = None
    holds: str | None = None
    """A JSON list of the keys in which the current claim may own a slot."""
    reserved: bool = False
    """Whether the slots in `holds` were taken before the job had started."""
    cancelling: bool = False
    begun: bool = False
    """Whether any earlier run may have entered `handle`."""
    alone: bool = False
    """Whether the next run must have a runner to itself, so that a crash can be pinned on it."""
    losses: int = 0
    unfit_since: float | None = None
    error_class: str | None = None
    error: str | None = None
    progress: float | None = None
    progress_message: str | None = None
    result: str | None = None
    result_marks: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        """The job's values for the options that plugins declare."""
        return options_in(self)

    @property
    def state(self) -> State:
        return State.PENDING if self.status in PENDING else State(self.status)

    @property
    def can_run_now(self) -> bool:
        """Whether the job waits for nothing but a time."""
        return self.status == "delayed" and not self.wait_key


MUTABLE: tuple[str, ...] = tuple(
    name for name in JobRow._fields if name not in ("id", "name", "queue", "priority", "created_at")
)
"""The columns that `Store.update` and `Store.amend` may be asked to write."""


LONG_TEXTS = (
    "meta",
    "options_json",
    "payload_marks",
    "result_marks",
    "note",
    "error",
    "progress_message",
)
"""The columns of no small, fixed size that are read even without `bodies`."""


class AttemptRow(NamedTuple):
    """A run that did not succeed. A successful run is the last, and stays on the job's row."""

    job_id: int
    number: int
    worker: str | None
    started_at: float
    finished_at: float
    outcome: str
    error_class: str | None
    message: str | None
    traceback: str | None


class Cell(NamedTuple):
    """A keyed JSON value. A driver keeps expired cells until the kernel removes them."""

    key: str
    value: str | None
    expires_at: float | None = None


class Opened(NamedTuple):
    """A transaction that has begun by locking jobs and cells, and what it found."""

    store: Any
    """A `Store`."""
    claimed: Collection[int]
    """The ids of the jobs that were still under their claims."""
    cells: Sequence[Cell]


Grouping: TypeAlias = Literal[
    "status", "queue", "name", "group", "error_class", "wait_key", "waits_for", "minute"
]
"""A column to count by. `minute` is `finished_at` divided by 60, rounded down."""

Order: TypeAlias = Literal["id", "newest", "priority", "ended", "due"]
"""Rising id; falling id; falling priority, then rising id; falling `finished_at`; or rising
`available_at`."""

Lock: TypeAlias = Literal["no", "wait", "skip"]
"""Whether to lock the rows read, and if so whether to wait for or skip those already locked."""


@dataclass(frozen=True, kw_only=True)
class Query:
    """Selects the jobs that meet every condition given. `after` and `before` exclude the id."""

    ids: Sequence[int] | None = None
    after: int | None = None
    before: int | None = None
    statuses: Sequence[Status] | None = None
    queue: str | None = None
    name: str | None = None
    group: str | None = None
    worker: str | None = None
    unique_key: str | None = None
    wait_keys: Sequence[str] | None = None
    cancelling: bool | None = None
    error: str | None = None
    """Text that `error` contains, in the same case."""
    error_class: str | None = None
    created_since: float | None = None
    ended_since: float | None = None
    ended_by: float | None = None
    available_by: float | None = None
    lease_by: float | None = None
    order: Order | None = None
    limit: int | None = None
    most_bytes: int | None = None
    """A locking `select` may stop once the jobs' `LONG_TEXTS` have reached this size in UTF-8."""

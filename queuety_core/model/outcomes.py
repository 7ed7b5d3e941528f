"""What a run yields, and the pure rule for what each outcome does to its job."""

import json
import traceback
from collections.abc import Callable
from types import TracebackType
from typing import Any, Literal, NamedTuple, TypeAlias

from queuety_core.base.arguments import MAX_INT, storable
from queuety_core.base.frames import is_kernel_file
from queuety_core.model.backoff import backoff_seconds
from queuety_core.model.keys import FAILED_HOOK, is_failed_hook
from queuety_core.model.options import DEFAULT_MAX_ATTEMPTS
from queuety_core.model.rows import AttemptRow, JobRow, NewJob
from queuety_core.model.stored_value import StoredValue

ALONE_AFTER_LOSSES = 2
MAX_LOSSES = 5
UNFIT_PATIENCE = 3600.0
UNFIT_RETRY = 15.0

_UNCLAIMED: dict[str, Any] = {
    "token": None,
    "lease_until": None,
    "holds": None,
    "reserved": False,
    "cancelling": False,
}

Writer: TypeAlias = Callable[[type[BaseException], BaseException, TracebackType | None], list[str]]
Kind: TypeAlias = Literal[
    "done",
    "error",  # It raised, timed out or crashed: another attempt follows if one is left.
    "failed",  # It raised Fail.
    "deferred",
    "skipped",
    "cancelled",
    "returned",  # It was handed back, through no fault of its own.
    "suspect",  # Its process crashed while it ran beside other jobs.
    "lost",
    "unfit",  # Its payload does not fit its class.
]


class Failure(NamedTuple):
    error_class: str
    message: str
    traceback: str = ""

    @classmethod
    def of(
        cls, error: BaseException, filtered: Callable[[str], str] = str, write: Writer | None = None
    ) -> "Failure":
        """Describe any exception, however badly it behaves, in text that can be stored."""
        try:
            message = str(error)
        except BaseException:
            message = "(its message could not be read)"
        try:
            write = write or traceback.format_exception
            trace = "".join(write(type(error), error, _past_kernel(error)))
        except BaseException:
            trace = "(its traceback could not be read)"
        message, trace = filtered(message), filtered(trace)
        return cls(storable(type(error).__name__)[:255], storable(message), storable(trace))

    def __str__(self) -> str:
        return storable(f"{self.error_class}: {self.message}" if self.message else self.error_class)


class Outcome(NamedTuple):
    """How a run went. A named tuple, since one crosses a pipe for every job."""

    kind: Kind
    started: float | None = None
    """On this host's monotonic clock, as is `finished`. None if the job was never started."""
    finished: float | None = None
    result: str | None = None
    note: str | None = None
    begun: bool = False
    failure: Failure | None = None
    delay: float | None = None
    wait_key: str | None = None
    max_attempts: int | None = None
    has_failed_hook: bool = True
    """True unless the class is known to have no `failed()`."""
    result_marks: str | None = None
    waits_for: str | None = None
    cost: int | None = None
    is_retried: bool = False
    """Whether an error is followed by another attempt even if none is left."""
    attached: tuple[tuple[str, Any], ...] = ()
    """Each a channel's name and a body, which is handled in the transaction that stores this."""

    def without_result(self, reason: str) -> "Outcome":
        """Return the outcome of a job that is done, though its result could not be written."""
        result, marks = StoredValue.unstored(reason := storable(reason))
        note = f"Its result was not stored. {reason}"
        return self._replace(result=result, result_marks=marks, note=note)


def advance(row: JobRow, outcome: Outcome, now: float) -> JobRow:
    """Return the job as it is after any outcome but `done`."""
    changes = _consequences(row, outcome, now)
    if outcome.kind == "deferred" and outcome.begun:
        changes["alone"] = False  # It has run without a crash, and may wake many more times.
    if row.cancelling:
        changes |= {"status": "cancelled", "note": row.note, "wait_key": None}
    if changes["status"] in ("failed", "skipped", "cancelled"):
        changes["finished_at"] = now
    failure = _failure(outcome, changes["status"])
    if failure:
        changes |= {"error_class": failure.error_class, "error": str(failure)}
    fresh: dict[str, Any] = {
        "wait_key": None,
        "waits_for": outcome.waits_for,
        "cost": outcome.cost,
        "note": outcome.note,
        "begun": row.begun or outcome.begun,
    }
    return row._replace(**_UNCLAIMED | fresh | changes)


def attempt_of(row: JobRow, outcome: Outcome, now: float, clock_offset: float) -> AttemptRow | None:
    """Return the history entry for a claimed job's outcome. Mere waiting leaves none."""
    if outcome.kind in ("deferred", "unfit") or (outcome.started is None and not outcome.begun):
        return None
    if outcome.kind == "lost" and _was_waiting_to_start(row):
        return None
    started = outcome.started + clock_offset if outcome.started else row.started_at or now
    finished = outcome.finished + clock_offset if outcome.finished else now
    error = outcome.failure or (None, outcome.note, None)
    return AttemptRow(row.id, row.attempts + 1, row.worker, started, finished, outcome.kind, *error)


def failed_hook_job(row: JobRow, outcome: Outcome) -> NewJob | None:
    """Return the job that will call `failed()` for a job that has just been settled, if any."""
    failure = _failure(outcome, row.status)
    if row.status != "failed" or not outcome.has_failed_hook or is_failed_hook(row.name):
        return None
    origin = {"id": row.id, "attempt": row.attempts, "meta": row.meta, "group": row.group}
    job = NewJob(row.payload, row.name + FAILED_HOOK, row.queue, MAX_INT)
    meta = json.dumps(origin | {"error": failure})
    return job._replace(meta=meta, payload_marks=row.payload_marks)


def _consequences(row: JobRow, outcome: Outcome, now: float) -> dict[str, Any]:
    match outcome.kind:
        case "error" | "failed":
            limit = row.max_attempts or outcome.max_attempts or DEFAULT_MAX_ATTEMPTS
            limit = max(limit, row.attempts + 2) if outcome.is_retried else limit
            used = {"attempts": row.attempts + 1, "max_attempts": limit, "unfit_since": None}
            if outcome.kind == "failed" or row.attempts + 1 >= limit:
                return used | {"status": "failed", "waits_for": None}
            # Only a process that imports the job knows its own backoff.
            delay = (
                backoff_seconds(None, row.attempts + 1) if outcome.delay is None else outcome.delay
            )
            return used | _pending(now, delay) | {"waits_for": outcome.waits_for or "retry"}
        case "deferred" if outcome.wait_key and outcome.delay is None:
            return {"status": "waiting", "wait_key": outcome.wait_key}
        case "deferred":
            return _pending(now, outcome.delay) | {"wait_key": outcome.wait_key}
        case "skipped" | "cancelled":
            return {"status": outcome.kind}
        case "lost" if _was_waiting_to_start(row):
            return {"status": "ready", "begun": row.begun, "wait_key": row.wait_key}
        case "lost":
            losses = row.losses + 1
            status = "failed" if losses >= MAX_LOSSES else "ready"
            alone = row.alone or losses >= ALONE_AFTER_LOSSES
            return {"status": status, "losses": losses, "alone": alone}
        case "unfit":
            since = row.unfit_since or now
            if now - since >= UNFIT_PATIENCE:
                return {"status": "failed"}
            return _pending(now, UNFIT_RETRY) | {"unfit_since": since, "waits_for": "code"}
        case _:
            alone = row.alone or outcome.kind == "suspect"
            return {"status": "ready", "alone": alone, "wait_key": row.wait_key}


def _was_waiting_to_start(row: JobRow) -> bool:
    """A worker clears `started_at` while a job that must run alone waits there for its turn."""
    return row.alone and row.started_at is None


def _past_kernel(error: BaseException) -> TracebackType | None:
    """Skip the frames that led to the job's own code, which are the same for every job."""
    step = error.__traceback__
    while step and step.tb_next and is_kernel_file(step.tb_frame.f_code.co_filename):
        step = step.tb_next
    return step


def _pending(now: float, delay: float | None) -> dict[str, Any]:
    return {"status": "delayed" if delay else "ready", "available_at": now + (delay or 0)}


def _failure(outcome: Outcome, status: str) -> Failure | None:
    if outcome.kind == "lost" and status == "failed":
        return Failure("WorkerLost", f"Its worker was lost {MAX_LOSSES} times.")
    return outcome.failure

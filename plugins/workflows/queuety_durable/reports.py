"""Describes a job's steps, for the dashboard and programs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal, cast

from queuety_core import Query, Queuety, StoredValue
from queuety_durable.cells import (
    CellKind,
    ChildEnding,
    ChildEntry,
    Records,
    StepEntry,
    WaitEntry,
    key_of,
    records_prefix,
)
from queuety_durable.values import plain

_ENTRIES: tuple[CellKind, ...] = ("step", "sleep", "wait", "signal", "child", "ending")


StepState = Literal[
    "done",
    "undone",
    "waiting",
    "timed out",
    "cut short",
    "sent",
    "failed",
    "skipped",
    "cancelled",
    "unstored",
]


@dataclass(frozen=True)
class StepInfo:
    """A stored step, a sleep, a child, or a signal that was waited for or sent."""

    kind: Literal["step", "sleep", "signal", "child"]
    name: str
    state: StepState
    value: Any = None
    """As plain JSON."""
    at: datetime | None = None
    """When the step was stored, or the wait began."""
    until: datetime | None = None
    owes_undo: bool = False
    """Whether the step has an undo that has not run."""
    job_id: int | None = None
    flow_id: str | None = None
    """A child has one of these two ids."""
    reason: str | None = None
    """Why a child gave no result, or a step's value could not be stored."""


def steps_of(app: Queuety, job_id: int) -> list[StepInfo]:
    """List what a job has stored, in order, and then the signals that it has not come to."""
    return describe(app, job_id, ended=app.get(job_id).state.ended)


def masked_steps(app: Queuety, job_id: int) -> list[StepInfo]:
    """List them with their secrets masked, for people."""
    from queuety_search import Masker

    job, masker = app.get(job_id), Masker(app)
    clean = masker.cleaner(job)

    def masked(step: StepInfo) -> StepInfo:
        # Under its step's name, since that may be what marks the value as a secret.
        [value] = masker.value({step.name: step.value}, clean).values()
        return replace(step, value=value, reason=masker.value(step.reason, clean))

    return [masked(step) for step in describe(app, job.id, ended=job.state.ended)]


def describe(app: Queuety, job_id: int, *, ended: bool, values: bool = True) -> list[StepInfo]:
    """Without `values`, the steps' values, which may be large, are not read."""
    prefixes = [records_prefix(job_id)] if values else [key_of(job_id, kind) for kind in _ENTRIES]
    cells = {key: value for prefix in prefixes for key, value in app.scan(prefix).items()}
    records, now = Records.of(job_id, cells), app.now()
    for row in app.select(Query(ids=[job_id], statuses=["cancelled"])) if ended else ():
        now = row.finished_at or now  # A sleep that was cut short is not done when its time comes.
    by_number = {
        **{e.number: _step(name, e, records) for name, e in records.steps.items()},
        **{e.number: _sleep(name, e, now) for name, e in records.sleeps.items()},
        **{e.number: _wait(name, e, records) for name, e in records.waits.items()},
        **{e.number: _child(name, e, records) for name, e in records.children.items()},
    }
    first = _first_numbers(records, by_number)
    early = [
        StepInfo("signal", name, "sent", plain(cell))
        for name, cell in records.signals.items()
        if name not in records.waits
    ]
    infos = [by_number[n] for n in sorted(by_number, key=lambda n: first.get(n, n))] + early
    return [replace(i, state="cut short") if ended and i.state == "waiting" else i for i in infos]


def _first_numbers(records: Records, taken: Collection[int]) -> dict[int, int]:
    """Map the number of each entry that a retry made again to the number that it first had.

    A step that runs again gets a new number, and so would be listed after the sleeps and steps
    that follow it in the code. Its first number is among those that no entry has any more.
    """
    free = [number for number in range(1, max(taken, default=0)) if number not in taken]
    repeats = {e.number: n for e in records.steps.values() if (n := e.times_undone - e.undone)}
    # A wait that began in a retry may be new. It was repeated if that explains a free number.
    waits = sorted((e.number, e.retries) for e in records.waits.values() if e.retries)
    repeats |= waits[: max(0, len(free) - sum(repeats.values()))]
    # A retry starts from the top, so what comes earlier in the code is repeated at least as often.
    return dict(zip(sorted(repeats, key=lambda n: (-repeats[n], n)), free, strict=False))


def _step(name: str, entry: StepEntry, records: Records) -> StepInfo:
    info = StepInfo("step", name, "undone" if entry.undone else "done", None, _moment(entry.at))
    return with_value(replace(info, owes_undo=entry.owes_undo), records.values.get(name))


def with_value(info: StepInfo, cell: Mapping[str, Any] | None) -> StepInfo:
    """Add what the cell of its value holds."""
    if cell and plain(cell) is None and (why := StoredValue.from_cell(cell).why_unstored):
        return replace(info, state="unstored" if info.state == "done" else info.state, reason=why)
    return replace(info, value=plain(cell))


def _sleep(name: str, entry: WaitEntry, now: float) -> StepInfo:
    times = _moment(entry.at), _moment(entry.until)
    return StepInfo("sleep", name, "waiting" if (entry.until or 0) > now else "done", None, *times)


def _wait(name: str, entry: WaitEntry, records: Records) -> StepInfo:
    times = _moment(entry.at), _moment(entry.until)
    if name in records.signals:
        value = plain(records.signals[name])
        return StepInfo("signal", name, "sent" if entry.timed_out else "done", value, *times)
    return StepInfo("signal", name, "timed out" if entry.timed_out else "waiting", None, *times)


def _child(name: str, entry: ChildEntry, records: Records) -> StepInfo:
    ending = records.endings.get(name, ChildEnding("waiting"))
    times = _moment(entry.at), _moment(entry.until)
    value = plain(records.results.get(name))
    info = StepInfo("child", name, cast(StepState, ending.state), value, *times)
    return replace(info, job_id=entry.job, flow_id=entry.flow, reason=ending.reason or None)


def _moment(timestamp: float | None) -> datetime | None:
    return None if timestamp is None else datetime.fromtimestamp(timestamp, UTC)

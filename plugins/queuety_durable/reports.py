"""Describes a job's steps, for the dashboard and programs."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from queuety_core import Queuety
from queuety_durable.cells import Records, StepEntry, WaitEntry, records_prefix


@dataclass(frozen=True)
class StepInfo:
    """A stored step, a sleep, or a signal that was waited for or sent."""

    kind: Literal["step", "sleep", "signal"]
    name: str
    state: Literal["done", "undone", "waiting", "timed out", "cut short", "sent"]
    value: Any = None
    at: datetime | None = None
    """When the step was stored, or the wait began."""
    until: datetime | None = None


def steps_of(app: Queuety, job_id: int) -> list[StepInfo]:
    """List what a job has stored, in order, and then the signals that it has not come to."""
    return describe(app, job_id, ended=app.get(job_id).state.ended)


def describe(app: Queuety, job_id: int, *, ended: bool) -> list[StepInfo]:
    records, now = Records.of(job_id, app.scan(records_prefix(job_id))), app.driver.now()
    numbered = [
        *((e.number, _step(name, e, records)) for name, e in records.steps.items()),
        *((e.number, _sleep(name, e, now)) for name, e in records.sleeps.items()),
        *((e.number, _wait(name, e, records)) for name, e in records.waits.items()),
    ]
    early = [
        StepInfo("signal", name, "sent", value)
        for name, value in records.signals.items()
        if name not in records.waits
    ]
    infos = [info for _, info in sorted(numbered, key=lambda pair: pair[0])] + early
    return [replace(i, state="cut short") if ended and i.state == "waiting" else i for i in infos]


def _step(name: str, entry: StepEntry, records: Records) -> StepInfo:
    value, at = records.values.get(name), _moment(entry.at)
    return StepInfo("step", name, "undone" if entry.undone else "done", value, at)


def _sleep(name: str, entry: WaitEntry, now: float) -> StepInfo:
    times = _moment(entry.at), _moment(entry.until)
    return StepInfo("sleep", name, "waiting" if (entry.until or 0) > now else "done", None, *times)


def _wait(name: str, entry: WaitEntry, records: Records) -> StepInfo:
    times = _moment(entry.at), _moment(entry.until)
    if name in records.signals:
        value = records.signals[name]
        return StepInfo("signal", name, "sent" if entry.timed_out else "done", value, *times)
    return StepInfo("signal", name, "timed out" if entry.timed_out else "waiting", None, *times)


def _moment(timestamp: float | None) -> datetime | None:
    return None if timestamp is None else datetime.fromtimestamp(timestamp, UTC)

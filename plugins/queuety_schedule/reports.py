"""Describes the entries, for the command, the dashboard and programs."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from queuety_core import Queuety, State
from queuety_schedule.entry_state import Mark, key_of
from queuety_schedule.runs import entries_of

if TYPE_CHECKING:
    from queuety_schedule.entry import Entry


@dataclass(frozen=True)
class ScheduleInfo:
    """An entry as it stands. `next_run` is in the past while a tick waits for a worker."""

    name: str
    job: str
    payload: dict[str, Any]
    cron: str | None
    every: float | None
    timezone: str
    overlap: str
    next_run: datetime
    last_job: int | None
    last_state: State | None
    """None if there has been no run, or if its job has been deleted."""


def schedules(app: Queuety) -> list[ScheduleInfo]:
    """Describe the app's entries, in the order of the config file."""
    stored, now = app.scan(key_of("")), app.driver.now()
    marks = [(entry, Mark.of(stored.get(key_of(entry.name)))) for entry in entries_of(app)]
    ids = [mark.last_job for _, mark in marks if mark.last_job]
    states = {job.id: job.state for job in app.jobs(ids=ids, limit=len(ids))} if ids else {}
    return [
        ScheduleInfo(
            **entry.model_dump(mode="json", exclude={"queue", "priority"}),
            next_run=_next_run(entry, mark, now),
            last_job=mark.last_job,
            last_state=states.get(mark.last_job or 0),
        )
        for entry, mark in marks
    ]


def _next_run(entry: "Entry", mark: Mark, now: float) -> datetime:
    started = mark.timetable == str(entry.timetable)
    tick = entry.timetable.next_tick(mark.handled_until if started else now)
    return datetime.fromtimestamp(tick, entry.zone)

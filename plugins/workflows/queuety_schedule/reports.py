"""Describes the schedules, for the command, the dashboard and programs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from queuety_core import (
    JobRow,
    Query,
    Queuety,
    State,
    as_integer,
    as_name,
)
from queuety_encryption import shown_payload
from queuety_schedule.entry import Entry, entries_of
from queuety_schedule.schedule import Schedule
from queuety_schedule.state import STATE, ScheduleState
from queuety_schedule.stored import DEFINITION, StoredSchedule

_PAGE = 200


@dataclass(frozen=True)
class ScheduleInfo:
    """A schedule as it stands. Its moments are in its own time zone."""

    name: str
    job: str
    payload: dict[str, Any]
    cron: str | None
    every: float | None
    timezone: str
    overlap: str
    next_run: datetime
    """In the past while a tick waits for a worker. While paused, as if it were resumed now."""
    last_job: int | None
    last_state: State | None
    """None if there has been no run."""
    last_run: datetime | None = None
    """When the last run was pushed."""
    last_job_deleted: bool = False
    jitter: float = 0.0
    paused: bool = False
    stored: bool = False
    """Whether a program set it. If not, it is an entry of the config file."""
    error: str | None = None
    """Why this process cannot read a stored schedule. The other fields are then blanks."""


class _Definition(NamedTuple):
    """What an entry and a stored schedule have in common."""

    schedule: Schedule
    job: str
    payload: dict[str, Any]
    stored: bool
    error: str | None = None


def schedules(
    app: Queuety, *, prefix: str = "", after: str | None = None, limit: int | None = None
) -> list[ScheduleInfo]:
    """Describe the config file's entries in its order, and then the stored schedules by name.

    `prefix` is the start of the names wanted. For the next page, give `after` the last name.
    """
    most = float("inf") if limit is None else as_integer(limit, "limit", least=0)
    entries = entries_of(app)
    in_file = [entry.name for entry in entries]
    last_key = ""
    if after in in_file:
        entries = entries[in_file.index(after) + 1 :]
    elif after is not None:
        entries, last_key = [], DEFINITION + as_name(after, "after")
    found = [_of_entry(app, entry) for entry in entries if entry.name.startswith(prefix)]
    while len(found) < most:
        size = int(min(most - len(found), _PAGE))
        page = app.scan(DEFINITION + prefix, after=last_key, limit=size)
        named = {key.removeprefix(DEFINITION): value for key, value in page.items()}
        found += [_of_stored(name, value) for name, value in named.items() if name not in in_file]
        if len(page) < size:
            break
        last_key = max(page)
    return _describe(app, found[:limit])


def _of_entry(app: Queuety, entry: Entry) -> _Definition:
    payload = entry.model_dump(mode="json", include={"payload"})["payload"]
    return _Definition(entry.schedule, entry.job, shown_payload(app, entry.job, payload), False)


def _of_stored(name: str, value: Any) -> _Definition:
    try:
        stored = StoredSchedule.read(name, value)
        stored.schedule.local_time(stored.schedule.timetable.next_tick(0))
        return _Definition(stored.schedule, stored.job.name, json.loads(stored.job.payload), True)
    except Exception as error:  # One bad schedule must not hide the others.
        return _Definition(Schedule(name), "", {}, stored=True, error=str(error))


def _describe(app: Queuety, definitions: Sequence[_Definition]) -> list[ScheduleInfo]:
    cells = app.read_many(STATE + one.schedule.name for one in definitions)
    states = [ScheduleState.read(cells, one.schedule.name) for one in definitions]
    ids = [state.last_job for state in states if state.last_job]
    jobs = {row.id: row for row in app.select(Query(ids=ids))} if ids else {}
    now = app.now()
    return [_info(one, state, jobs, now) for one, state in zip(definitions, states, strict=True)]


def _info(
    definition: _Definition, state: ScheduleState, jobs: Mapping[int, JobRow], now: float
) -> ScheduleInfo:
    schedule, last = definition.schedule, jobs.get(state.last_job or 0)
    last_run = state.last_run or (last.created_at if last else None)
    ending = last.state if last else state.last_state
    return ScheduleInfo(
        **vars(schedule),
        job=definition.job,
        payload=definition.payload,
        next_run=schedule.local_time(now if definition.error else _next_tick(schedule, state, now)),
        last_job=state.last_job,
        last_state=State(ending) if ending else None,
        last_run=None if last_run is None else schedule.local_time(last_run),
        last_job_deleted=bool(state.last_job and not last),
        paused=state.paused,
        stored=definition.stored,
        error=definition.error,
    )


def _next_tick(schedule: Schedule, state: ScheduleState, now: float) -> float:
    after = now if state.paused else state.following(str(schedule.timetable), now).handled_until
    return schedule.timetable.next_tick(after)

"""Pushes schedules' jobs, for a tick or on request, inside a transaction that has locked them."""

import json
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from queuety_core import LIVE, InvalidState, JobRow, NewJob, Query, Transaction, one_line
from queuety_schedule.schedule import Schedule
from queuety_schedule.state import ScheduleState
from queuety_schedule.timetable import latest_tick

log = logging.getLogger("queuety")

_MOST_WARNINGS = 10


@dataclass
class LockedSchedule:
    """A schedule whose state is locked. A push updates `state`, which the caller then writes."""

    schedule: Schedule
    job: NewJob
    state: ScheduleState


def push_due(tx: Transaction, schedules: Sequence[LockedSchedule]) -> list[str]:
    """Push the latest tick of each schedule that is due. Return a warning for each one skipped."""
    now, due = tx.now, []
    for locked in schedules:
        tick = latest_tick(locked.schedule.timetable, locked.state.handled_until, now)
        if tick is not None:
            locked.state = replace(locked.state, handled_until=tick)
            if not locked.state.paused:
                due.append(locked)
    unended, pushed, jobs, warnings = _unended_runs(tx, due), [], [], []
    for locked in due:
        if _would_overlap(locked, unended):
            warnings.append(
                f'The schedule "{locked.schedule.name}" skipped a tick: its last run, '
                f"job {locked.state.last_job}, has not ended."
            )
        else:
            pushed.append(locked)
            job = _job_for(locked, locked.state.handled_until)
            jobs.append(_with_jitter(job, locked.schedule.jitter))
    for locked, job_id in zip(pushed, tx.insert(jobs) if jobs else [], strict=True):
        locked.state = locked.state.after_push(job_id, now)
    return warnings


def push_now(tx: Transaction, locked: LockedSchedule) -> int:
    """Push a run that belongs to no tick, and return its id."""
    if _would_overlap(locked, _unended_runs(tx, [locked])):
        raise InvalidState(
            f'The last run of "{locked.schedule.name}", job {locked.state.last_job}, has not '
            'ended, and the schedule has overlap = "skip". Wait for that job, or cancel it.'
        )
    now = tx.now
    [job_id] = tx.insert([_job_for(locked, now)])
    locked.state = locked.state.after_push(job_id, now)
    return job_id


def log_warnings(warnings: Sequence[str]) -> None:
    """Log the first few, since thousands of schedules may have the same trouble at once."""
    for warning in warnings[:_MOST_WARNINGS]:
        log.warning("%s", one_line(warning))
    if len(warnings) > _MOST_WARNINGS:
        log.warning("%d more schedules pushed nothing.", len(warnings) - _MOST_WARNINGS)


def _unended_runs(tx: Transaction, schedules: Sequence[LockedSchedule]) -> dict[int, JobRow]:
    states = [locked.state for locked in schedules if locked.schedule.overlap == "skip"]
    ids = [state.last_job for state in states if state.last_job]
    rows = tx.select(Query(ids=ids)) if ids else []
    return {row.id: row for row in rows if row.status in LIVE}


def _would_overlap(locked: LockedSchedule, unended: dict[int, JobRow]) -> bool:
    last = unended.get(locked.state.last_job or 0)
    if locked.schedule.overlap == "allow" or last is None:
        return False
    # After a job or a queue is renamed, no worker may ever take a run that has the old name.
    # Waiting for it would stop the schedule for good.
    is_same_work = last.name == locked.job.name and last.queue == locked.job.queue
    return is_same_work or last.status == "processing"


def _job_for(locked: LockedSchedule, tick: float) -> NewJob:
    meta = json.loads(locked.job.meta) if locked.job.meta else {}
    meta["schedule"] = locked.schedule.name
    meta["scheduled_for"] = locked.schedule.local_time(tick).isoformat()
    return locked.job._replace(meta=json.dumps(meta))


def _with_jitter(job: NewJob, jitter: float) -> NewJob:
    if not jitter:
        return job
    return job._replace(status="delayed", delay=job.delay + random.uniform(0, jitter))

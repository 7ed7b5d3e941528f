"""What a program or an operator can do to a schedule."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack
from zoneinfo import ZoneInfo

from queuety_core import (
    Duration,
    InvalidArgument,
    NewJob,
    PushOptions,
    Queuety,
    Transaction,
    as_name,
    as_seconds,
    suggestion,
)
from queuety_schedule import due_index
from queuety_schedule.entry import entries_of, entry_named
from queuety_schedule.queues import note_queue
from queuety_schedule.runs import LockedSchedule, push_now
from queuety_schedule.schedule import Overlap, Schedule, as_interval, zone_or_default
from queuety_schedule.state import STATE, ScheduleState
from queuety_schedule.stored import DEFINITION, StoredSchedule

_OWN_OPTIONS = ("cron", "every", "timezone", "overlap", "jitter", "connection")


class UnknownSchedule(InvalidArgument):
    """No schedule has this name."""


def set_schedule(
    app: Queuety,
    name: str,
    job: Any,
    payload: Mapping[str, Any] | None = None,
    *,
    cron: str | None = None,
    every: Duration | None = None,
    timezone: str | ZoneInfo | None = None,
    overlap: Overlap = "skip",
    jitter: Duration = 0,
    connection: Any = None,
    **options: Unpack[PushOptions],
) -> None:
    """Store a schedule, or replace the one of that name. Repeating a call changes nothing.

    `job`, `payload` and the other options are those of `Queuety.push`.
    """
    name = as_name(name, "A schedule's name")
    if entry_named(app, name):
        raise InvalidArgument(f'The config file has a schedule "{name}". Choose another name.')
    prepared = _prepare(app, job, payload, options)
    try:
        interval = None if every is None else as_interval(every)
        zone, spread = zone_or_default(app, timezone), as_seconds(jitter, "jitter")
        schedule = Schedule(name, cron, interval, zone, overlap, spread)
        schedule.check()
    except InvalidArgument as error:
        raise InvalidArgument(f'The schedule "{name}": {error}') from None
    stored = StoredSchedule(schedule, prepared)
    definition = json.loads(stored.to_json())

    def work(tx: Transaction) -> None:
        # A peek takes no lock, so an equal call in a caller's long transaction holds up no tick.
        if tx.peek(key := DEFINITION + name) == definition:
            return
        cells = tx.get_many(StoredSchedule.keys(name))
        note_queue(tx, prepared.queue)
        tx.set(key, definition)
        state = ScheduleState.read(cells, name).following(str(schedule.timetable), tx.now)
        due_index.save_and_index(tx, schedule, state, stored.size)

    app.transact(work, connection=connection)


def remove_schedule(app: Queuety, name: str, *, connection: Any = None) -> bool:
    """Remove a stored schedule, and return whether there was one. Jobs that it pushed stay."""
    name = as_name(name, "A schedule's name")
    in_file = entry_named(app, name) is not None

    def work(tx: Transaction) -> bool:
        cells = tx.get_many(StoredSchedule.keys(name))
        if DEFINITION + name not in cells:
            return False
        tx.remove(DEFINITION + name)
        if index_key := ScheduleState.read(cells, name).index_key:
            tx.remove(index_key)
        if not in_file:
            tx.remove(STATE + name)
        return True

    removed = app.transact(work, connection=connection)
    if in_file and not removed:
        raise InvalidArgument(
            f'The schedule "{name}" is in the config file. Remove it there, or pause it.'
        )
    return removed


def pause_schedule(app: Queuety, name: str, *, connection: Any = None) -> None:
    """Push none of a schedule's ticks until `resume_schedule`."""
    _set_paused(app, name, True, connection)


def resume_schedule(app: Queuety, name: str, *, connection: Any = None) -> None:
    """Go on from a paused schedule's next tick. Those that passed meanwhile are not made up."""
    _set_paused(app, name, False, connection)


def run_now(app: Queuety, name: str, *, connection: Any = None) -> int:
    """Push a schedule's job at once, and return its id. The next tick stays as it is."""
    if entry := entry_named(app, name):
        app.job_type(entry.job)
        prepared = entry.prepare(app)

    def work(tx: Transaction) -> int:
        if entry:
            locked = LockedSchedule(entry.schedule, prepared, _lock_entry(tx, name))
        else:
            stored, state = _lock_stored(tx, name)
            job = stored.stamped_job(app.plugins.hook.queuety_push_meta(app=app))
            locked = LockedSchedule(stored.schedule, job, state)
        job_id = push_now(tx, locked)
        locked.state.write(tx, name)
        return job_id

    return app.transact(work, connection=connection)


def _prepare(
    app: Queuety, job: Any, payload: Mapping[str, Any] | None, options: PushOptions
) -> NewJob:
    if options.get("at") is not None:
        raise InvalidArgument("A schedule takes no at=, since its ticks say when. Use delay=.")
    try:
        prepared = app.prepare(job, payload, **options)
    except InvalidArgument:
        # The app can suggest only a push's options, and the one that was meant may be ours.
        for option in options.keys() - PushOptions.__annotations__.keys():
            if hint := suggestion(option, _OWN_OPTIONS):
                raise InvalidArgument(f'There is no option "{option}".{hint}') from None
        raise
    # Plugins add `meta` about the present call, such as its trace. Each tick gets its own instead.
    meta = options.get("meta")
    return prepared._replace(meta=json.dumps(dict(meta)) if meta else None)


def _set_paused(app: Queuety, name: str, paused: bool, connection: Any) -> None:
    def changed(state: ScheduleState, now: float) -> ScheduleState:
        if state.paused and not paused:
            state = state.from_now(now)
        return replace(state, paused=paused)

    def work(tx: Transaction) -> None:
        if entry_named(app, name):
            changed(_lock_entry(tx, name), tx.now).write(tx, name)
        else:
            stored, state = _lock_stored(tx, name)
            due_index.save_and_index(tx, stored.schedule, changed(state, tx.now), stored.size)

    app.transact(work, connection=connection)


def _lock_entry(tx: Transaction, name: str) -> ScheduleState:
    return ScheduleState.read(tx.get_many([STATE + name]), name)


def _lock_stored(tx: Transaction, name: str) -> tuple[StoredSchedule, ScheduleState]:
    name = as_name(name, "A schedule's name")
    cells = tx.get_many(StoredSchedule.keys(name))
    if DEFINITION + name not in cells:
        alike = [key.removeprefix(DEFINITION) for key in tx.scan(DEFINITION + name[:2], limit=20)]
        hint = suggestion(name, [entry.name for entry in entries_of(tx.app)] + alike)
        raise UnknownSchedule(f"There is no schedule named {name!r}.{hint}")
    return StoredSchedule.read(name, cells[DEFINITION + name]), ScheduleState.read(cells, name)

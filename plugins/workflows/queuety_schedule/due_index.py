"""Finds the stored schedules that are due, without reading the others.

Each running schedule has a cell whose key holds the time of its next tick. Cells are scanned in
key order, so the first key tells when there is next something to do. A key only says when to look:
the schedule's state decides what is pushed, so a key that is out of date does no harm.
"""

from dataclasses import replace
from typing import NamedTuple, Self

from queuety_core import Queuety, Transaction
from queuety_schedule.schedule import Schedule
from queuety_schedule.state import ScheduleState

_PREFIX = "schedules:due:"
_TIMER = "schedules:timer:"
_MICROSECONDS = 1_000_000


class DueTime(NamedTuple):
    """One cell of the index."""

    key: str
    at: float
    name: str
    size: int
    """Roughly the bytes in the schedule's definition, so that a batch can be sized unread."""

    @classmethod
    def of(cls, key: str, size: int) -> Self:
        microseconds, _, name = key.removeprefix(_PREFIX).partition(":")
        return cls(key, int(microseconds) / _MICROSECONDS, name, size)


def earliest(app: Queuety, limit: int, after: str = "") -> list[DueTime]:
    return [DueTime.of(*cell) for cell in app.scan(_PREFIX, after=after, limit=limit).items()]


def add(tx: Transaction, name: str, at: float, size: int) -> str:
    """Ask workers to look at a schedule at a time, and return the new cell's key."""
    time = f"{round(at * _MICROSECONDS):018}"
    tx.set(key := f"{_PREFIX}{time}:{name}", size)
    if not tx.app.is_shared:
        # A database in memory has no real worker to poll the index. The pytest fixture stands in
        # for one, and moves its clock straight to the next job or expiring cell, so give it one.
        tx.set(_TIMER + time, True, expires_in=max(at - tx.now, 0))
    return key


def save_and_index(tx: Transaction, schedule: Schedule, state: ScheduleState, size: int) -> None:
    """Write a stored schedule's state, and move its cell in the index to its next tick."""
    if state.index_key:
        tx.remove(state.index_key)
    key = None
    if not state.paused:
        key = add(tx, schedule.name, schedule.timetable.next_tick(state.handled_until), size)
    replace(state, index_key=key).write(tx, schedule.name)

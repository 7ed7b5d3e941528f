"""What the database remembers about a schedule from one tick to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from queuety_core import Transaction
from queuety_schedule.clock import CORRECTION

STATE = "schedules:state:"
"""With a schedule's name, the key of the cell that holds its state."""


@dataclass(frozen=True)
class ScheduleState:
    """How far a schedule has come. The lock on its cell lets only one worker push each tick."""

    timetable: str | None = None
    """The timetable that `handled_until` belongs to. None until the schedule has started."""
    handled_until: float = 0.0
    """No tick up to this time is still to be pushed."""
    paused: bool = False
    last_job: int | None = None
    last_run: float | None = None
    """When the last job was pushed."""
    last_state: str | None = None
    """How the last job ended. Written only when it is deleted, since until then the job says."""
    index_key: str | None = None
    """A stored schedule's cell in the index of due times."""

    @classmethod
    def read(cls, cells: Mapping[str, Any], name: str) -> Self:
        return cls(**cells.get(STATE + name, {}))

    def write(self, tx: Transaction, name: str) -> None:
        tx.set(STATE + name, self)

    def following(self, timetable: str, now: float) -> Self:
        """Start a new or changed timetable from now, so that it has nothing to catch up on."""
        if self.timetable == timetable:
            return self.corrected(now)
        return replace(self.from_now(now), timetable=timetable)

    def from_now(self, now: float) -> Self:
        """Owe no earlier tick, and repeat none if the clock has been set back."""
        return replace(self, handled_until=max(self.corrected(now).handled_until, now))

    def corrected(self, now: float) -> Self:
        """Start again from now, if the last tick was pushed by a clock that was far ahead."""
        return replace(self, handled_until=now) if self.handled_until > now + CORRECTION else self

    def after_push(self, job_id: int, now: float) -> Self:
        return replace(self, last_job=job_id, last_run=now, last_state=None)

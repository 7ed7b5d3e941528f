"""What the database remembers about a schedule from one tick to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from queuety_core import Transaction

_OWN = "schedules:state:"

# Version 0.1.0 keeps three fields of a config file's entry in this cell, and drops any others when
# it writes it. So that both versions agree on what has been pushed, those three stay there too.
_SHARED = "schedule:"
_SHARED_FIELDS = ("timetable", "handled_until", "last_job")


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

    @staticmethod
    def keys(name: str, *, in_file: bool) -> list[str]:
        return [_OWN + name, _SHARED + name] if in_file else [_OWN + name]

    @classmethod
    def read(cls, cells: Mapping[str, Any], name: str) -> Self:
        """Find the state among the cells with its `keys`. Unknown fields are ignored."""
        own, shared = cells.get(_OWN + name), cells.get(_SHARED + name)
        own = own if isinstance(own, dict) else {}
        state = cls(**{field: own[field] for field in own if field in cls.__annotations__})
        if not isinstance(shared, dict):
            return state
        if shared.get("last_job") != state.last_job:
            state = replace(state, last_run=None, last_state=None)
        return replace(state, **{key: shared[key] for key in _SHARED_FIELDS if key in shared})

    def write(self, tx: Transaction, name: str, *, in_file: bool) -> None:
        tx.set(_OWN + name, self)
        if in_file:
            tx.set(_SHARED + name, {field: getattr(self, field) for field in _SHARED_FIELDS})

    @staticmethod
    def remove(tx: Transaction, name: str) -> None:
        tx.remove(_OWN + name)

    def following(self, timetable: str, now: float) -> Self:
        """Start a new or changed timetable from now, so that it has nothing to catch up on."""
        if self.timetable == timetable:
            return self
        return replace(self, timetable=timetable, handled_until=now)

    def after_push(self, job_id: int, now: float) -> Self:
        return replace(self, last_job=job_id, last_run=now, last_state=None)

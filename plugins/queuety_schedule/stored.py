"""A schedule that a program has set, as the database holds it."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from queuety_core import InvalidState, NewJob
from queuety_schedule.schedule import Schedule
from queuety_schedule.state import ScheduleState

DEFINITION = "schedules:definition:"
"""With a schedule's name, the key of the cell that defines it."""


@dataclass(frozen=True)
class StoredSchedule:
    """A schedule with its job ready to insert, so that a worker needs none of the job's code."""

    schedule: Schedule
    job: NewJob

    @staticmethod
    def keys(name: str) -> list[str]:
        """Return the cells to lock before changing a stored schedule or pushing its job."""
        return [DEFINITION + name, *ScheduleState.keys(name, in_file=False)]

    @classmethod
    def read(cls, name: str, value: Any) -> Self:
        """Read a definition's cell, ignoring the fields that a later version may have added."""
        try:
            fields = _only(value["schedule"], Schedule.__annotations__)
            return cls(Schedule(**fields), NewJob(**_only(value["job"], NewJob._fields)))
        except (LookupError, TypeError) as error:
            raise InvalidState(
                f'The definition of "{name}" cannot be read ({error!r}). Set it again.'
            ) from None

    def to_json(self) -> str:
        # Defaults are left out, so that a definition stays equal when `NewJob` gains a field.
        fields, defaults = self.job._asdict().items(), NewJob._field_defaults.items()
        job = dict(field for field in fields if field not in defaults)
        return json.dumps({"schedule": vars(self.schedule), "job": job})

    @property
    def size(self) -> int:
        return len(self.job.payload) + len(self.job.meta or "")

    def stamped_job(self, stamps: Iterable[Callable[[str, str], Mapping[str, Any]]]) -> NewJob:
        """Return the job with the `meta` that plugins add to each push, such as a trace's id."""
        job = self.job
        for stamp in stamps:
            meta = {**stamp(job.name, job.queue), **json.loads(job.meta or "{}")}
            job = job._replace(meta=json.dumps(meta))
        return job


def _only(stored: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    return {field: stored[field] for field in known if field in stored}

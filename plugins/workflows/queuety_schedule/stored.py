"""A schedule that a program has set, as the database holds it."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from queuety_core import InvalidState, NewJob
from queuety_schedule.schedule import Schedule
from queuety_schedule.state import STATE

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
        return [DEFINITION + name, STATE + name]

    @classmethod
    def read(cls, name: str, value: Any) -> Self:
        try:
            return cls(Schedule(**value["schedule"]), NewJob(**value["job"]))
        except (LookupError, TypeError) as error:
            raise InvalidState(
                f'The definition of "{name}" cannot be read ({error!r}). Set it again.'
            ) from None

    def to_json(self) -> str:
        # Defaults are left out, since the cell must fit in `max_payload_bytes`.
        fields, defaults = self.job._asdict().items(), NewJob._field_defaults.items()
        job = dict(field for field in fields if field not in defaults)
        return json.dumps({"schedule": vars(self.schedule), "job": job})

    @property
    def size(self) -> int:
        return len(self.job.payload) + len(self.job.payload_marks or "") + len(self.job.meta or "")

    def stamped_job(self, stamps: Iterable[Callable[[str, str], Mapping[str, Any]]]) -> NewJob:
        """Return the job with the `meta` that plugins add to each push, such as a trace's id."""
        job = self.job
        for stamp in stamps:
            meta = {**stamp(job.name, job.queue), **json.loads(job.meta or "{}")}
            job = job._replace(meta=json.dumps(meta))
        return job

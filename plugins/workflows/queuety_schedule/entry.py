"""The config file's `[[schedule]]` entries."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, StrictInt, model_validator

from queuety_core import NewJob, Queuety, Seconds, Section, as_name
from queuety_schedule.schedule import Overlap, Schedule, as_interval, as_zone_name, zone_or_default

_Name = Annotated[str, AfterValidator(lambda name: as_name(name, "it"))]


class Entry(Section):
    """A schedule that the config file defines. Each worker follows the file that it read."""

    name: _Name
    job: _Name
    payload: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it.
    cron: str | None = None
    every: Annotated[Seconds, AfterValidator(as_interval)] | None = None
    timezone: Annotated[str, AfterValidator(as_zone_name)] = "UTC"
    """Where the entry names none, `entries_of` gives it the app's."""
    overlap: Overlap = "skip"
    jitter: Seconds = 0.0
    queue: _Name | None = None
    priority: StrictInt | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.schedule.check()
        return self

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.name, self.cron, self.every, self.timezone, self.overlap, self.jitter)

    def prepare(self, app: Queuety) -> NewJob:
        """Check and encode the job. This may import modules or ask a runner, so hold no lock."""
        return app.prepare(self.job, self.payload, queue=self.queue, priority=self.priority)


def entries_of(app: Queuety) -> list[Entry]:
    entries: list[Entry] = app.settings.section("schedule")
    default = {"timezone": zone_or_default(app, None)}
    return [
        e if "timezone" in e.model_fields_set else e.model_copy(update=default) for e in entries
    ]


def entry_named(app: Queuety, name: str) -> Entry | None:
    return next((entry for entry in entries_of(app) if entry.name == name), None)

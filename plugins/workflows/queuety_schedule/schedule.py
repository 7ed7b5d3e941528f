"""What a schedule says about time, wherever it was defined, and the checks of those values."""

import zoneinfo
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, TypeAlias

from queuety_core import Duration, InvalidArgument, Queuety, as_name, as_seconds, suggestion

# Reading any settings loads this module, so the cron library is imported where it is used.
if TYPE_CHECKING:
    from queuety_schedule.timetable import Timetable

Overlap: TypeAlias = Literal["skip", "allow"]

_SHORTEST_INTERVAL = 0.01


@dataclass(frozen=True)
class Schedule:
    """When a named schedule ticks, and how it treats a tick. The job is kept apart."""

    name: str
    cron: str | None = None
    every: float | None = None
    timezone: str = "UTC"
    overlap: Overlap = "skip"
    jitter: float = 0.0

    @property
    def timetable(self) -> "Timetable":
        from queuety_schedule.timetable import Cron, Interval

        if self.every:
            return Interval(self.every)
        return Cron(self.cron or "", zoneinfo.ZoneInfo(self.timezone), self.name)

    def local_time(self, timestamp: float) -> datetime:
        return datetime.fromtimestamp(timestamp, zoneinfo.ZoneInfo(self.timezone))

    def check(self) -> None:
        """Raise `InvalidArgument` unless the values fit together."""
        if self.cron is None and self.every is None:
            raise InvalidArgument('it needs "cron", a cron line, or "every", a number of seconds.')
        if self.cron is not None and self.every is not None:
            raise InvalidArgument('give "cron" or "every", not both.')
        if self.cron is not None:
            from queuety_schedule.cron_line import check_cron

            check_cron(self.cron, self.name)
        if self.overlap not in ("skip", "allow"):
            raise InvalidArgument(f'overlap must be "skip" or "allow", not {self.overlap!r:.100}.')
        if self.every and self.jitter > self.every:
            raise InvalidArgument(
                f"jitter is {self.jitter:g} s, so a run could be delayed past the next tick. "
                f"Make it at most the interval, {self.every:g} s."
            )


def as_zone_name(zone: str | zoneinfo.ZoneInfo) -> str:
    if isinstance(zone, zoneinfo.ZoneInfo) and zone.key:
        zone = zone.key
    if not isinstance(zone, str):
        raise InvalidArgument(
            f'timezone must be a name such as "Europe/Helsinki", or its ZoneInfo, '
            f"not {zone!r:.100}."
        )
    name = as_name(zone, "timezone")
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = sorted(zoneinfo.available_timezones())
        same_city = [each for each in known if each.lower().endswith(f"/{name.lower()}")]
        hint = suggestion(same_city[0] if same_city else name[:100], known)
        advice = hint or ' Use a name such as "Europe/Helsinki".'
        raise InvalidArgument(f"there is no time zone {name!r:.100}.{advice}") from None
    return name


def zone_or_default(app: Queuety, zone: str | zoneinfo.ZoneInfo | None) -> str:
    """A schedule that names no zone has the framework's, such as Django's `TIME_ZONE`, or UTC."""
    source = app.settings.source
    return as_zone_name(((source and source.timezone) or "UTC") if zone is None else zone)


def as_interval(value: Duration) -> float:
    seconds = as_seconds(value, "the interval", positive=True)
    if seconds < _SHORTEST_INTERVAL:
        raise InvalidArgument(f"the interval must be at least {_SHORTEST_INTERVAL} seconds.")
    return seconds

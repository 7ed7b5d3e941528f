"""When a schedule ticks. Times are seconds since the epoch, and nothing here reads a clock."""

import functools
import math
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol
from zoneinfo import ZoneInfo

from cronsim import CronSim

from queuety_schedule.cron_line import translate

_MICROSECONDS = 1_000_000


class Timetable(Protocol):
    """A series of ticks. Its `str` is stored, to tell when a schedule has been given another."""

    def next_tick(self, after: float) -> float:
        """Return the first tick that is strictly later than `after`."""


@dataclass(frozen=True)
class Interval:
    """Ticks at whole multiples of `seconds` since the epoch, so that all workers agree."""

    seconds: float

    def next_tick(self, after: float) -> float:
        # In whole microseconds, since 0.1 as a float does not divide its own multiples.
        length = round(self.seconds * _MICROSECONDS)
        return (round(after * _MICROSECONDS) // length + 1) * length / _MICROSECONDS

    def __str__(self) -> str:
        return f"every {self.seconds:.15g} s"


@dataclass(frozen=True)
class Cron:
    """Ticks when a cron line matches the time in a zone."""

    line: str
    zone: ZoneInfo
    seed: str = ""
    """Decides what each `~` in the line chooses."""

    def next_tick(self, after: float) -> float:
        # cronsim fires a fixed time once on the day of a clock change only if the line has five
        # fields, so it is asked for the minute, and the seconds are added here.
        line = translate(self.line, self.seed)
        seconds = _seconds_of(line)
        earliest = (math.floor(after) - seconds[-1]) // 60 * 60 + 60
        minute = _first_minute(line, self.zone, earliest)
        return next(minute + second for second in seconds if minute + second > after)

    def __str__(self) -> str:
        return f"{' '.join(self.line.split())} ({self.zone.key})"


def latest_tick(timetable: Timetable, after: float, now: float) -> float | None:
    """Return the last tick that is later than `after` and not later than `now`, if any.

    It bisects, because a year's outage leaves millions of ticks to step through.
    """
    latest, bound = None, now
    while (tick := timetable.next_tick(after)) <= now:
        middle = max(tick, (tick + bound) / 2)
        if (later := timetable.next_tick(middle)) <= now:
            tick = later
        else:
            bound = middle
        latest = after = tick
    return latest


@functools.lru_cache(4096)
def _seconds_of(line: str) -> list[int]:
    return sorted(CronSim(line, datetime(2000, 1, 1)).seconds)


# Thousands of schedules may fall due together, and most of them ask the same question.
@functools.lru_cache(4096)
def _first_minute(line: str, zone: ZoneInfo, earliest: int) -> float:
    minutes = CronSim(" ".join(line.split()[-5:]), datetime.fromtimestamp(earliest - 1, zone))
    # cronsim can answer with a past time during an hour that the clocks repeat.
    return next(minute for minute in map(datetime.timestamp, minutes) if minute >= earliest)

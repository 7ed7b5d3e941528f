"""The stream that holds a job's log."""

from dataclasses import dataclass
from datetime import datetime

from queuety_core import Queuety, StreamEntry

STREAM = "logs"


@dataclass(frozen=True)
class LogLine:
    """One record that a job logged. Numbers start at 1, and run on over all attempts."""

    number: int
    attempt: int
    at: datetime
    level: str
    logger: str
    message: str
    """With the traceback, if the record had one."""


def logs_of(app: Queuety, job_id: int, after: int = 0, *, limit: int = 1000) -> list[LogLine]:
    """Return the lines that are stored so far, from the one that follows number `after`."""
    return [*map(_as_line, app.streams.read(job_id, STREAM, after=after, limit=limit))]


def is_full(app: Queuety, job_id: int) -> bool:
    """Whether all of the job's runs together reached the cap, so that later lines were dropped."""
    return any(info.is_full for info in app.streams.named(STREAM, [job_id]))


def _as_line(entry: StreamEntry) -> LogLine:
    level, logger, message, *_ = entry.value
    return LogLine(entry.number, entry.attempt, entry.at, level, logger, message)

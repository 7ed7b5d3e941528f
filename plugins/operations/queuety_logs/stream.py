"""The stream that holds a job's log."""

from dataclasses import dataclass
from datetime import datetime

from queuety_core import StreamEntry
from queuety_streams import StreamReader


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


def _as_line(entry: StreamEntry) -> LogLine:
    level, logger, message, *_ = entry.value
    return LogLine(entry.number, entry.attempt, entry.at, level, logger, message)


LOGS = StreamReader("logs", _as_line)

logs_of = LOGS.read

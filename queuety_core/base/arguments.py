"""Checks for the small values that options carry: durations, moments, names and counts."""

import re
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

from queuety_core.base.errors import InvalidArgument

Duration: TypeAlias = float | timedelta

MAX_NAME = 255
MAX_KEY = 600
MAX_TEXT = 64 * 1024
MAX_SECONDS = 1000 * 365 * 86400.0
MAX_INT = 2**31 - 1

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# The direction overrides and isolates reorder what follows them on the screen.
_UNSAFE_TO_SHOW = re.compile(rf"{_UNPRINTABLE.pattern}|[\u202a-\u202e\u2066-\u2069]")
_LAST_MOMENT = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def as_seconds(value: Duration, what: str, *, positive: bool = False) -> float:
    """Return a duration in seconds, or raise an error that names the argument `what`."""
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise InvalidArgument(f"{what} must be seconds or a timedelta, not {value!r}.")
    if seconds > MAX_SECONDS:
        raise InvalidArgument(f"{what} must be at most 1,000 years, not {value!r}.")
    if not (seconds > 0 if positive else seconds >= 0):
        bound = "more than zero" if positive else "zero or more"
        raise InvalidArgument(f"{what} must be {bound}, not {value!r}.")
    return float(seconds)


def as_name(value: str, what: str) -> str:
    """Return a name or key: 1 to 255 characters, none of them a control character."""
    if not isinstance(value, str) or not value:
        raise InvalidArgument(f"{what} must be a non-empty string, not {value!r}.")
    if len(value) > MAX_NAME:
        raise InvalidArgument(f"{what} has {len(value)} characters; the limit is {MAX_NAME}.")
    if _UNPRINTABLE.search(value):
        raise InvalidArgument(f"{what} must not hold control characters: {value!r}.")
    return str.__str__(value)  # A member of a (str, Enum) would go into a key as "Class.MEMBER".


def as_key(value: str) -> str:
    """Return a cell's key. It has room for a plugin's prefix around a user's name."""
    if not isinstance(value, str) or not 0 < len(value) <= MAX_KEY or _UNPRINTABLE.search(value):
        raise InvalidArgument(
            f"A key must be 1 to {MAX_KEY} characters, without control characters: {value!r:.80}."
        )
    return value


def as_integer(value: int, what: str, *, least: int = 1) -> int:
    """Return a whole number from `least` to 2**31 - 1."""
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= MAX_INT:
        raise InvalidArgument(
            f"{what} must be a whole number from {least} to {MAX_INT}, not {value!r}."
        )
    return value


def as_id(value: int) -> int:
    """Return a job id, or 0 for a number that no job can have."""
    if isinstance(value, bool) or not isinstance(value, int):
        raise InvalidArgument(f"A job's id is a whole number, not {value!r}.")
    return value if 0 < value < 2**63 else 0


def as_timestamp(value: datetime, what: str) -> float:
    """Return a moment in seconds since the epoch. It must have a time zone."""
    if not isinstance(value, datetime):
        raise InvalidArgument(f"{what} must be a datetime, not {value!r}.")
    if value.utcoffset() is None:
        raise InvalidArgument(f"{what} has no time zone. Give it one, such as tzinfo=UTC.")
    return min(max(value.timestamp(), 0.0), _LAST_MOMENT)


def moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)


def storable(text: str) -> str:
    """Make any text fit a database column: no NUL, no lone surrogate, at most 64 KiB."""
    data = text.replace("\0", "\\x00").encode(errors="backslashreplace")
    if len(data) > MAX_TEXT:
        half = MAX_TEXT // 2 - 8
        data = data[:half] + b"\n[cut]\n" + data[-half:]
    return data.decode(errors="ignore")


def one_line(text: str) -> str:
    """Escape control characters, so that text cannot forge a log line or steer a terminal."""
    return _UNSAFE_TO_SHOW.sub(lambda match: ascii(match.group())[1:-1], text)

"""How a running job tells its rate limits what the other side said."""

import math
import time
from contextvars import ContextVar
from datetime import timedelta
from typing import NamedTuple

from queuety_core import (
    Defer,
    Duration,
    InvalidArgument,
    InvalidState,
    Limit,
    Run,
    as_name,
    current,
    suggestion,
)

_MOST_COST = 2**31 - 1
_LONGEST_PAUSE = timedelta(days=31)
"""Enough for a monthly quota. A timestamp given by mistake would close a limit for decades."""


class Applied(NamedTuple):
    """A `RateLimited` that is wrapped around the running code."""

    run: Run
    key: str
    limit: Limit


applied: ContextVar[tuple[Applied, ...]] = ContextVar("queuety_rate_limits", default=())


class RetryAfter(Defer):
    """Close the job's rate limit for `seconds`, on all workers, and run the job again after that.

    `seconds` may be the text of a `Retry-After` header, and is at most 31 days.
    Uses no attempt. Without a `key`, it closes all the job's rate limits. A job that has none is
    only deferred.
    """

    def __init__(self, seconds: Duration | str, key: str | None = None) -> None:
        seconds = _as_pause(seconds)
        super().__init__(seconds, "The service asked for a pause.")
        self.args = (seconds, key)
        self.key = None if key is None else as_name(key, "key")
        if self.key and (limits := _limits_here()):
            _named(self.key, limits)


def adjust_cost(actual: float, key: str | None = None) -> None:
    """Replace the running job's estimated cost with the true one.

    Give `key` if several of the job's rate limits have a cost.
    """
    run, limits = current(), [each for each in _limits_here() if each.limit.cost is not None]
    if not limits:
        raise InvalidState("adjust_cost needs a RateLimited with a cost around this job.")
    keys = sorted({each.key for each in limits})
    if key is None and len(keys) > 1:
        raise InvalidArgument(f"The job has costs under {' and '.join(keys)}. Give one as key.")
    for each in _named(keys[0] if key is None else as_name(key, "key"), limits):
        run.adjust(each.limit.key, as_cost(actual))


def as_cost(value: float) -> int:
    """Return a cost as a whole number, rounded up."""
    is_number = hasattr(value, "__float__") and not isinstance(value, bool)
    if not (is_number and value == value and value >= 0):  # A Decimal NaN cannot be ordered.
        raise InvalidArgument(f"A cost must be a number, zero or more, not {value!r}.")
    return math.ceil(min(value, _MOST_COST))


def _as_pause(given: Duration | str) -> Duration:
    """A time that has just passed is no mistake: it asks for no pause."""
    pause = _seconds_in_header(given) if isinstance(given, str) else given
    seconds = pause.total_seconds() if isinstance(pause, timedelta) else pause
    if not isinstance(seconds, int | float):
        return pause  # `Defer` refuses it.
    if seconds > _LONGEST_PAUSE.total_seconds():
        raise InvalidArgument(
            f"RetryAfter takes a pause of at most {_LONGEST_PAUSE.days} days, not {given!r}. "
            "If that is a timestamp, subtract time.time()."
        )
    return 0 if seconds < 0 else pause


def _seconds_in_header(text: str) -> float:
    """HTTP allows either a number of seconds or a date."""
    from email.utils import mktime_tz, parsedate_tz

    try:
        return mktime_tz(date) - time.time() if (date := parsedate_tz(text)) else float(text)
    except (ValueError, OverflowError):
        raise InvalidArgument(f"{text!r} is neither seconds nor an HTTP date.") from None


def _limits_here() -> list[Applied]:
    # A job may run another with `process_next`, which is not under the first one's limits.
    return [each for each in applied.get() if each.run is current()]


def _named(key: str, limits: list[Applied]) -> list[Applied]:
    if not (found := [each for each in limits if each.key == key]):
        hint = suggestion(key, [each.key for each in limits])
        raise InvalidArgument(f'This job has no such rate limit: "{key}".{hint}')
    return found

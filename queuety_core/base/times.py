"""Reads the durations and times that people type, wherever they type them."""

import contextlib
import re
from datetime import UTC, datetime

from queuety_core.base.errors import InvalidArgument

_UNITS = {
    word: length
    for length, words in (
        (0.001, "ms"),
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
        (604800, "w week weeks"),
    )
    for word in words.split()
}
_NUMBER = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_PART = rf"({_NUMBER}) *({'|'.join(_UNITS)})(?![a-z]) *"
_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_YEAR_OR_UNIX_TIME = r"(19|20)\d\d|\d{8,}(\.\d*)?"


def parse_seconds(text: str, what: str) -> float:
    """Read a number of seconds, or a length of time such as `15m`, `10 min` or `1h 30m`."""
    _refuse_if_it_may_be_a_date(text, what, _DATE)
    words = text.strip().lower()
    if re.fullmatch(_NUMBER, words):
        return float(words)
    if not re.fullmatch(f"(?:{_PART})+", words):
        raise InvalidArgument(f"{what} must be a duration such as 90, 5m or 2h, not {text!r:.60}.")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, words))


def parse_moment(text: str, what: str, *, needs_zone: bool = False) -> datetime:
    """Read an ISO 8601 time. One without a zone is in UTC, in which all times are shown."""
    try:
        moment = datetime.fromisoformat(text.strip().removesuffix(" UTC"))
    except ValueError:
        moment = None
    if moment is None or text.strip().isdecimal():
        raise InvalidArgument(
            f"{what} must be a time such as 2030-01-31T09:00:00Z, not {text!r:.60}."
        )
    if needs_zone and not moment.tzinfo:
        raise InvalidArgument(f"{what} has no time zone. End it with one, such as Z or +02:00.")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_time(text: str, what: str) -> float | datetime:
    """Read a duration or a moment, where either will do."""
    _refuse_if_it_may_be_a_date(text, what, _YEAR_OR_UNIX_TIME)
    for parse in (parse_seconds, parse_moment):
        with contextlib.suppress(InvalidArgument):
            return parse(text, what)
    raise InvalidArgument(
        f"{what} must be a duration such as 90, 5m or 2h, or a time such as 2030-01-31 14:00, "
        f"not {text!r:.60}."
    )


def _refuse_if_it_may_be_a_date(text: str, what: str, pattern: str) -> None:
    if re.fullmatch(pattern, digits := text.strip()):
        raise InvalidArgument(
            f"{what} is {digits:.60}, which could be seconds or a date. "
            f"Write seconds as {digits:.60}s, and a date as 2030-01-31."
        )

"""Reads a cron line as people write it, and gives it the form that the library cronsim takes."""

import functools
import re
import zlib
from datetime import datetime
from typing import NamedTuple

from cronsim import CronSim, CronSimError

from queuety_core import InvalidArgument

_LONGEST_LINE = 1000
_ALIASES = {
    "@EVERY_SECOND": "* * * * * *",
    "@EVERY_MINUTE": "* * * * *",
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
_MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_DAYS = "SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY"
_TERM = re.compile(r"(?P<first>\*|[0-9]*)(?:(?P<sign>[-~])(?P<last>[0-9]*))?(?:/(?P<step>[0-9]+))?")


class _Field(NamedTuple):
    """One position in a line. Its values count `unit`s, and start again with each `period`."""

    unit: str
    period: str
    values: range
    names: str = ""


_WEEKDAY = _Field("day", "week", range(7), _DAYS)
_FIELDS = (
    _Field("second", "minute", range(60)),
    _Field("minute", "hour", range(60)),
    _Field("hour", "day", range(24)),
    _Field("day", "month", range(1, 32)),
    _Field("month", "year", range(1, 13), _MONTHS),
    _WEEKDAY,
)


def translate(line: str, seed: str = "") -> str:
    """Return the line without aliases, names or `~`. `seed` decides what each `~` chooses."""
    return _translate(line, seed if "~" in line else "")


def check_cron(line: str, seed: str = "") -> str:
    """Return a cron line that has ticks, or raise an error that says what is wrong."""
    if not isinstance(line, str) or len(line) > _LONGEST_LINE:
        raise InvalidArgument(f"cron must be text of at most 1,000 characters, not {line!r:.100}.")
    if line.strip().upper() == "@REBOOT":
        raise InvalidArgument(
            '"@reboot" names no time, and workers start at many. To push a job when one starts, '
            "use the hook queuety_worker_started."
        )
    try:
        next(CronSim(translate(line, seed), datetime(2000, 1, 1)))
    except (CronSimError, ValueError) as error:
        raise InvalidArgument(
            f"{line!r:.100} is not a cron line ({str(error).lower():.100}). Write minute, hour, "
            'day of month, month and day of week, as in "30 3 * * MON-FRI".'
        ) from None
    except StopIteration:
        raise InvalidArgument(f"{line!r:.100} matches no date, so it would never run.") from None
    _refuse_misleading_step(line, seed)
    return line


def _refuse_misleading_step(line: str, seed: str) -> None:
    """Raise if a step in a valid line does not give the interval that it suggests."""
    fields = _with_fields(translate(line, seed).split())
    for field, text in fields:
        for term in text.split(","):
            if (match := _TERM.fullmatch(term)) and match["step"] and _is_uneven(field, match):
                values = ",".join(map(str, _span(field, match)[:: int(match["step"])]))
                same = " ".join(t.replace(term, values) if f is field else t for f, t in fields)
                raise InvalidArgument(
                    f'"{term}" does not mean every {match["step"]} {field.unit}s, since a step '
                    f'starts again each {field.period}. For an even interval, use "every". '
                    f'For the times that it does match, write "{same}".'
                )


@functools.lru_cache(4096)
def _translate(line: str, seed: str) -> str:
    texts = _ALIASES.get(line.strip().upper(), line.upper()).split()
    if len(texts) not in (5, 6):
        raise ValueError("wrong number of fields")
    return " ".join(
        ",".join(_translate_term(field, term, seed) for term in text.split(","))
        for field, text in _with_fields(texts)
    )


def _with_fields(texts: list[str]) -> list[tuple[_Field, str]]:
    return list(zip(_FIELDS[-len(texts) :], texts, strict=True))


def _translate_term(field: _Field, term: str, seed: str) -> str:
    term = re.sub("[A-Z]{3,}", lambda word: _number_of(field, word[0]), term)
    match = _TERM.fullmatch(term)
    if not match or not match["sign"] or match["first"] == "*":
        return term
    if match["sign"] == "-" and not (match["first"] and match["last"]):
        return term
    if not (span := _span(field, match)):
        raise ValueError(f"the range {term:.20} runs backwards, so split it in two with a comma")
    step = f"/{match['step']}" if match["step"] else ""
    if match["sign"] == "-":
        return f"{span[0]}-{span[-1]}{step}"
    if span[0] < field.values[0] or span[-1] > field.values[-1] + (field is _WEEKDAY):
        return term  # cronsim refuses it, and names the field.
    # Cron chooses at random. All workers must choose alike, so this is a hash of the seed.
    choices = span[: int(match["step"] or 0) or None]
    chosen = choices[zlib.crc32(f"{seed} {field.period}".encode()) % len(choices)]
    return f"{chosen}-{span[-1]}{step}" if step else str(chosen)


def _number_of(field: _Field, word: str) -> str:
    numbered = enumerate(field.names.split(), field.values[0])
    return next((str(number) for number, name in numbered if name.startswith(word)), word)


def _span(field: _Field, term: re.Match[str]) -> range:
    """Return the values from a term's first to its last. An end that is left out is the field's."""
    first = int(term["first"].strip("*") or field.values[0])
    last = int(term["last"] or field.values[-1])
    if field is _WEEKDAY and last == 0 < first:
        last = 7  # Sunday is both 0 and 7, and only 7 can end a range such as SAT-SUN.
    return range(first, last + 1)


def _is_uneven(field: _Field, term: re.Match[str]) -> bool:
    step, span = int(term["step"]), _span(field, term)
    if term["last"] and len(span) < len(field.values):
        return step >= len(span) > 1
    months_differ_in_length = field.period == "month" and step > 1
    return months_differ_in_length or len(field.values) % step != 0

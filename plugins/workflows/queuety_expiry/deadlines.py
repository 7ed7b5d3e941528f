"""The option's stored forms, and the moment that each stands for.

A moment is stored as ISO 8601 text. A duration is stored as seconds, and counts from the job's
`available_at`. That column changes after a run, so the duration is replaced by its moment at the
push if that is known by then, and otherwise before the first run.
"""

import functools
import json
import math
from datetime import UTC, datetime, timedelta
from typing import Any

from queuety_core import Duration, InvalidArgument, JobRow, NewJob, as_seconds, parse_moment

EXPIRES = "expires"

LAST_MOMENT = datetime(9999, 1, 1, tzinfo=UTC).timestamp()

_UNIX_TIME = 1e9


def parse(value: Duration | datetime | str) -> float | str:
    if isinstance(value, str):
        value = parse_moment(value, EXPIRES, needs_zone=True)
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise InvalidArgument("expires has no time zone. Give it one, such as tzinfo=UTC or Z.")
        return as_text(value.timestamp())
    if isinstance(value, bool) or not isinstance(value, int | float | timedelta):
        raise _wrong_kind(value)
    seconds = as_seconds(value, EXPIRES, positive=True)
    if seconds >= _UNIX_TIME and not isinstance(value, timedelta):
        raise InvalidArgument(
            f"expires counts seconds from when the job is due, and {value!r} looks like a Unix "
            "time. For a moment, give a datetime."
        )
    return seconds


def _wrong_kind(value: object) -> InvalidArgument:
    return InvalidArgument(
        "expires must be seconds, a timedelta, a datetime or a time such as "
        f'"2030-01-31T09:00:00Z", not {value!r:.60}.'
    )


def as_text(moment: float) -> str:
    return datetime.fromtimestamp(min(max(moment, 0), LAST_MOMENT), UTC).isoformat()


def as_moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def expiry_of(row: JobRow | NewJob) -> float | str | None:
    """Return the option's stored value."""
    return _expiry_in(row.options_json)


def deadline_of(job: JobRow | NewJob, due: float = math.inf) -> float:
    """Return the moment from which no run may start. For a `NewJob`, say when it will be due."""
    match _expiry_in(job.options_json):
        case None:
            return math.inf
        case str(text):
            return as_moment(text)
        case seconds:
            return (job.available_at if isinstance(job, JobRow) else due) + seconds


def expiry_reason(deadline: float) -> str:
    """Return the `reason` of a job that is cancelled for passing its deadline."""
    return f"It expired at {datetime.fromtimestamp(deadline, UTC):%Y-%m-%d %H:%M:%S} UTC."


def expiring(job: JobRow | NewJob, deadline: float) -> dict[str, Any]:
    """Return the columns that give a job another deadline. Infinity stands for none."""
    options = {name: option for name, option in job.options.items() if name != EXPIRES}
    if deadline < math.inf:
        options[EXPIRES] = as_text(deadline)
    return {"options_json": NewJob("", job.name).with_options(options).options_json}


@functools.lru_cache(256)  # The jobs of a batch have the same few texts.
def _expiry_in(options_json: str | None) -> float | str | None:
    return json.loads(options_json or "{}").get(EXPIRES)  # type: ignore[no-any-return]

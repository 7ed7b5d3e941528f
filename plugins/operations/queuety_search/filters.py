"""Turns a user's filters into a query for the driver, and conditions to check here."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from queuety_core import (
    ENDED,
    LIVE,
    PARKED,
    PENDING,
    Duration,
    InvalidArgument,
    PayloadError,
    Query,
    Queuety,
    State,
    Status,
    as_id,
    as_name,
    as_seconds,
    as_timestamp,
    storable,
    suggestion,
)
from queuety_search.contents import Contents
from queuety_search.pending import as_kind
from queuety_search.records import Filters

_LONGEST_TEXT = 10_000
_UNIX_TIME = 1e9


def query_for(app: Queuety, filters: Filters) -> Query:
    """Return the filters that every driver can apply."""
    for unknown in filters.keys() - Filters.__annotations__.keys():
        hint = suggestion(unknown, Filters.__annotations__)
        raise InvalidArgument(f'There is no option "{unknown}".{hint}')
    ids, state, since = filters.get("ids"), filters.get("state"), filters.get("since")
    queue, name, group = filters.get("queue"), filters.get("name"), filters.get("group")
    error = _as_text(filters.get("error"), "error")
    error_class = _as_text(filters.get("error_class"), "error_class")
    allowed: Sequence[Status] = (*LIVE, *ENDED)
    if error or error_class:
        allowed = [status for status in allowed if status != "done"]  # Success clears the error.
    if (kind := filters.get("pending")) is not None:
        pending = PENDING if as_kind(app, kind) == "ready" else PARKED
        allowed = [status for status in allowed if status in pending]
    return Query(
        ids=None if ids is None else _as_ids(ids),
        statuses=[status for status in allowed if state is None or status in _statuses(state)],
        queue=None if queue is None else as_name(queue, "queue"),
        name=None if name is None else as_name(name, "name"),
        group=None if group is None else as_name(group, "group"),
        error=error,
        error_class=error_class,
        created_since=None if since is None else _as_start(app, since),
    )


def contents_for(app: Queuety, filters: Filters) -> Contents:
    """Return the filters that look into a job's JSON."""
    text = filters.get("text")
    if text is not None and not (isinstance(text, str) and 0 < len(text) <= _LONGEST_TEXT):
        raise InvalidArgument(
            f"text must be a string of 1 to {_LONGEST_TEXT:,} characters, not {text!r:.60}."
        )
    return Contents(
        _as_values(app, filters.get("payload"), "payload"),
        _as_values(app, filters.get("meta"), "meta"),
        text,
    )


def refuse_blanks(filters: Filters, take_all: bool) -> None:
    """A filter that is blank matches every job, so a change would reach more than was meant."""
    if not isinstance(take_all, bool):
        raise InvalidArgument(f"all must be True or False, not {take_all!r:.60}.")
    if take_all:
        return
    if not filters:
        raise InvalidArgument("No filter says which jobs to change. For every job, give all=True.")
    for name, value in filters.items():
        # An empty list of ids is no blank: it matches no job.
        if value is None or (isinstance(value, str | Mapping) and not value):
            raise InvalidArgument(
                f"{name}={value!r} would match every job. Give it a value or leave it out, or "
                "give all=True."
            )


def _as_values(app: Queuety, values: Mapping[str, Any] | None, what: str) -> dict[str, Any]:
    """Return the values as a push would store them, so that a UUID or a date finds its job."""
    if values is None:
        return {}
    if not isinstance(values, Mapping) or not all(isinstance(key, str) for key in values):
        raise InvalidArgument(
            f'{what} must map names to values, as in {{"order": 4711}}, not {values!r:.60}.'
        )
    limit = app.settings.max_payload_bytes
    try:
        stored: dict[str, Any] = json.loads(app.codec.json_text(dict(values), what, limit))
    except PayloadError as error:
        raise InvalidArgument(str(error)) from None
    return stored


def _statuses(state: str) -> Sequence[str]:
    names = [member.value for member in State]
    if state not in names:
        hint = suggestion(str(state), names) or f" The states are {', '.join(names)}."
        raise InvalidArgument(f"There is no state {state!r}.{hint}")
    return PENDING if state == State.PENDING else [state]


def _as_ids(ids: Sequence[int]) -> list[int]:
    if not isinstance(ids, Iterable):
        raise InvalidArgument(f"ids must be a list of job ids, not {ids!r}.")
    return [job for job in map(as_id, ids) if job]


def _as_text(value: str | None, what: str) -> str | None:
    if not isinstance(value, str | None):
        raise InvalidArgument(f"{what} must be a string, not {value!r}.")
    return value and storable(value)


def _as_start(app: Queuety, since: datetime | Duration) -> float:
    if isinstance(since, datetime):
        return as_timestamp(since, "since")
    seconds = as_seconds(since, "since")
    if seconds >= _UNIX_TIME and not isinstance(since, timedelta):
        raise InvalidArgument(
            f"since counts seconds back from now, and {since!r} looks like a Unix time. "
            "For a moment, give a datetime."
        )
    return app.now() - seconds

"""Turns a user's filters into a query for the driver, and conditions for the kernel."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, TypedDict

from queuety_core.base.arguments import Duration, as_name, as_seconds, as_timestamp, storable
from queuety_core.base.errors import InvalidArgument, PayloadError, suggestion
from queuety_core.model.options import check_option_names
from queuety_core.model.records import State
from queuety_core.model.rows import ENDED, LIVE, PENDING, Query, Status
from queuety_core.protocols import Store
from queuety_core.storage.contents import Contents

MAX_ID = 2**63 - 1

_LONGEST_TEXT = 10_000
_UNIX_TIME = 1e9


class Filters(TypedDict, total=False):
    """Narrow a set of jobs. A job must match all that are given."""

    ids: Sequence[int] | None
    state: State | str | None
    queue: str | None
    name: str | None
    error: str | None
    error_class: str | None
    since: datetime | Duration | None
    payload: Mapping[str, Any] | None
    meta: Mapping[str, Any] | None
    text: str | None
    group: str | None


def query_for(store: Store, filters: Filters) -> Query:
    """Return the filters that every driver can apply."""
    check_option_names(filters, Filters.__annotations__)
    ids, state, since = filters.get("ids"), filters.get("state"), filters.get("since")
    queue, name, group = filters.get("queue"), filters.get("name"), filters.get("group")
    error = _as_text(filters.get("error"), "error")
    error_class = _as_text(filters.get("error_class"), "error_class")
    allowed: Sequence[Status] = (*LIVE, *ENDED)
    if error or error_class:
        allowed = [status for status in allowed if status != "done"]  # Success clears the error.
    return Query(
        ids=None if ids is None else _as_ids(ids),
        statuses=[status for status in allowed if state is None or status in _statuses(state)],
        queue=None if queue is None else as_name(queue, "queue"),
        name=None if name is None else as_name(name, "name"),
        group=None if group is None else as_name(group, "group"),
        error=error,
        error_class=error_class,
        created_since=None if since is None else _as_start(store, since),
    )


def contents_for(filters: Filters, max_payload_bytes: int) -> Contents:
    """Return the filters that look into a job's JSON."""
    text = filters.get("text")
    if text is not None and not (isinstance(text, str) and 0 < len(text) <= _LONGEST_TEXT):
        raise InvalidArgument(
            f"text must be a string of 1 to {_LONGEST_TEXT:,} characters, not {text!r:.60}."
        )
    return Contents(
        _as_values(filters.get("payload"), "payload", max_payload_bytes),
        _as_values(filters.get("meta"), "meta", max_payload_bytes),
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


def as_id(value: int) -> int:
    """Return a job id, or 0 for a number that no job can have."""
    if isinstance(value, bool) or not isinstance(value, int):
        raise InvalidArgument(f"A job's id is a whole number, not {value!r}.")
    return value if 0 < value <= MAX_ID else 0


def _as_values(values: Mapping[str, Any] | None, what: str, limit: int) -> dict[str, Any]:
    """Return the values as a push would store them, so that a UUID or a date finds its job."""
    if values is None:
        return {}
    if not isinstance(values, Mapping) or not all(isinstance(key, str) for key in values):
        raise InvalidArgument(
            f'{what} must map names to values, as in {{"order": 4711}}, not {values!r:.60}.'
        )
    from queuety_codec.json_form import json_text  # Needs pydantic.

    try:
        stored: dict[str, Any] = json.loads(json_text(dict(values), what, limit))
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


def _as_start(store: Store, since: datetime | Duration) -> float:
    if isinstance(since, datetime):
        return as_timestamp(since, "since")
    seconds = as_seconds(since, "since")
    if seconds >= _UNIX_TIME and not isinstance(since, timedelta):
        raise InvalidArgument(
            f"since counts seconds back from now, and {since!r} looks like a Unix time. "
            "For a moment, give a datetime."
        )
    return store.now() - seconds

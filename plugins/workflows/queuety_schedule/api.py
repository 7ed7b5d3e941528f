"""The dashboard's JSON API for schedules."""

import json
from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Any

from queuety_core import InvalidArgument, JobNotFound, suggestion
from queuety_dashboard import Route, Text, Visit
from queuety_schedule.actions import UnknownSchedule
from queuety_schedule.named_actions import ACTIONS, perform, set_from_json
from queuety_schedule.reports import ScheduleInfo, schedules

_MOST = 1000


def routes() -> list[Route]:
    return [
        Route("/api/schedules", _list),
        Route("/api/schedules", _set, "POST"),
        *(Route(f"/api/schedules/{{name:path}}/{a}", partial(_act, a), "POST") for a in ACTIONS),
    ]


def _list(visit: Visit) -> Text:
    query = visit.query
    _refuse_other_keys(query, ["prefix", "after", "limit"])
    text = query.get("limit", "100")
    if not (text.isdecimal() and len(text) < 10 and 1 <= (limit := int(text)) <= _MOST):
        raise InvalidArgument(f"limit must be a whole number from 1 to {_MOST}, not {text!r:.60}.")
    prefix, after = query.get("prefix", ""), query.get("after")
    found = schedules(visit.app, prefix=prefix, after=after, limit=limit + 1)
    next_after = found[limit - 1].name if len(found) > limit else None
    return _json({"schedules": [*map(_fields, found[:limit])], "next_after": next_after})


def _set(visit: Visit) -> Text:
    return _json(_fields(set_from_json(visit.app, _body(visit))))


def _act(action: str, visit: Visit) -> Text:
    _refuse_other_keys(_body(visit), [])
    try:
        return _json(perform(visit.app, action, visit.params["name"]).answer)
    except UnknownSchedule as error:
        raise JobNotFound(str(error)) from None  # The dashboard answers this with 404.


def _body(visit: Visit) -> dict[str, Any]:
    if visit.query:
        raise InvalidArgument("A POST takes a JSON body, and no query parameters.")
    try:
        body = json.loads(visit.body or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"The body is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise InvalidArgument("The body must be a JSON object.")
    return body


def _refuse_other_keys(given: Collection[str], allowed: Collection[str]) -> None:
    for key in given:
        if key not in allowed:
            raise InvalidArgument(f'There is no key "{key:.60}".{suggestion(key[:60], allowed)}')


def _fields(info: ScheduleInfo) -> dict[str, Any]:
    """Leave out the payload, which may hold secrets and may be large."""
    return {name: value for name, value in vars(info).items() if name != "payload"}


def _json(value: Any) -> Text:
    return Text(json.dumps(value, default=datetime.isoformat), "application/json")

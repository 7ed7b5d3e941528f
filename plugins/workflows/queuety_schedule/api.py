"""The dashboard's JSON API for schedules."""

from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from queuety_core import JobNotFound
from queuety_dashboard import Route, Text, Visit
from queuety_schedule.actions import UnknownSchedule
from queuety_schedule.named_actions import ACTIONS, perform, set_from_json
from queuety_schedule.reports import ScheduleInfo, schedules


class _Listing(BaseModel):
    prefix: str = ""
    after: str | None = None
    limit: int = Field(100, ge=1, le=1000, description="a whole number from 1 to 1000")


class _Arguments(BaseModel, extra="allow"):
    """The keys are those of `set_schedule`, which checks them."""


class _Nothing(BaseModel):
    """For a route that takes no keys."""


def routes() -> list[Route]:
    return [
        Route("/api/schedules", _list),
        Route("/api/schedules", _set, "POST"),
        *(Route(f"/api/schedules/{{name:path}}/{a}", partial(_act, a), "POST") for a in ACTIONS),
    ]


def _list(visit: Visit) -> Text:
    asked = visit.query_as(_Listing)
    limit = asked.limit
    found = schedules(visit.app, prefix=asked.prefix, after=asked.after, limit=limit + 1)
    next_after = found[limit - 1].name if len(found) > limit else None
    return Text.json({"schedules": [*map(_fields, found[:limit])], "next_after": next_after})


def _set(visit: Visit) -> Text:
    return Text.json(_fields(set_from_json(visit.app, visit.body_as(_Arguments).model_extra or {})))


def _act(action: str, visit: Visit) -> Text:
    visit.body_as(_Nothing)
    try:
        return Text.json(perform(visit.app, action, visit.params["name"]).answer)
    except UnknownSchedule as error:
        raise JobNotFound(str(error)) from None  # The dashboard answers this with 404.


def _fields(info: ScheduleInfo) -> dict[str, Any]:
    """Leave out the payload, which may hold secrets and may be large."""
    return {name: value for name, value in vars(info).items() if name != "payload"}

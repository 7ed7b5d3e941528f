"""Pushes over the JSON API. Which options exist is for the app and its plugins to say."""

import contextlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from queuety_core import InvalidArgument, NewJob, PayloadError, Queuety, as_name

_MOST_JOBS = 10_000
_MOMENTS = ("at", "expires")
# Python would take these for the parameters of `push` itself, not for options.
_PARAMETERS = ("self", "job", "connection")


def push_one(app: Queuety, request: Mapping[str, Any]) -> int:
    return app.push(_name(request), request.get("payload"), **_options(request))


def push_all(app: Queuety, body: Mapping[str, Any]) -> list[int]:
    """Push all of `jobs` or none. The body's other keys are defaults for each job."""
    requests, shared = body.get("jobs"), {key: body[key] for key in body if key != "jobs"}
    if not isinstance(requests, list):
        raise InvalidArgument('"jobs" must be a list, as in {"jobs": [{"name": "jobs.Greet"}]}.')
    if len(requests) > _MOST_JOBS:
        raise InvalidArgument(f"Push at most {_MOST_JOBS:,} jobs at once, not {len(requests):,}.")
    jobs = [_prepare(app, index, shared, request) for index, request in enumerate(requests)]
    return app.transact(lambda tx: tx.insert(jobs))


def _prepare(app: Queuety, index: int, shared: Mapping[str, Any], own: Any) -> NewJob:
    if not isinstance(own, dict):
        raise InvalidArgument(f"jobs[{index}] must be a JSON object. Nothing was pushed.")
    request = {**shared, **own}
    try:
        return app.prepare(_name(request), request.get("payload"), **_options(request))
    except (InvalidArgument, PayloadError) as error:
        raise InvalidArgument(f"jobs[{index}]: {error} Nothing was pushed.") from None


def _name(request: Mapping[str, Any]) -> str:
    name: Any = request.get("name")
    return as_name(name, "name")


def _options(request: Mapping[str, Any]) -> dict[str, Any]:
    options = {key: request[key] for key in request if key not in ("name", "payload")}
    for key in options:
        if key in _PARAMETERS or not key.isidentifier() or len(key) > 60:
            raise InvalidArgument(f'There is no key "{key:.60}".')
        # `expires` is a duration or a moment, and `at` only a moment.
        if key in _MOMENTS and isinstance(options[key], int | float | str if key == "at" else str):
            options[key] = _moment(options[key], key)
    return options


def _moment(text: Any, what: str) -> datetime:
    moment = None
    with contextlib.suppress(TypeError, ValueError):
        moment = datetime.fromisoformat(text)
    if moment is None:
        raise InvalidArgument(f"{what} must be a time such as 2030-01-31T09:00:00Z.")
    if moment.tzinfo is None:
        raise InvalidArgument(f"{what} has no time zone. End it with one, such as Z or +02:00.")
    return moment

"""The actions as the command, the page and the JSON API ask for them: by name, with JSON values."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from queuety_core import InvalidArgument, Queuety, as_name
from queuety_schedule import actions
from queuety_schedule.entry import entries_of
from queuety_schedule.reports import ScheduleInfo, schedules

ACTIONS = ("run", "pause", "resume", "remove")


class Done(NamedTuple):
    """What an action did, for a program and for a person."""

    answer: dict[str, Any]
    sentence: str


def perform(app: Queuety, action: str, name: str) -> Done:
    """Do one of `ACTIONS` to a schedule."""
    if action == "run":
        job_id = actions.run_now(app, name)
        return Done({"id": job_id}, f'Pushed job {job_id} for "{name}".')
    if action == "pause":
        actions.pause_schedule(app, name)
        return Done({"paused": True}, f'Paused "{name}".')
    if action == "resume":
        actions.resume_schedule(app, name)
        return Done({"paused": False}, f'Resumed "{name}".')
    if not actions.remove_schedule(app, name):
        raise actions.UnknownSchedule(f"There is no schedule named {name!r}.")
    return Done({"removed": True}, f'Removed "{name}".')


def set_from_json(app: Queuety, arguments: Mapping[str, Any]) -> ScheduleInfo:
    """Call `set_schedule` with a JSON object's keys, and describe what is then stored."""
    given = {key: value for key, value in arguments.items() if value is not None}
    for key in given.keys() & {"app", "connection"}:
        raise InvalidArgument(f'There is no option "{key}".')
    name, job = as_name(given.pop("name", None), "name"), as_name(given.pop("job", None), "job")
    actions.set_schedule(app, name, job, **given)
    # Only the file's entries can come before it, among the names that start as its does.
    for info in schedules(app, prefix=name, limit=len(entries_of(app)) + 1):
        if info.name == name:
            return info
    raise actions.UnknownSchedule(f'The schedule "{name}" was set, and has been removed again.')

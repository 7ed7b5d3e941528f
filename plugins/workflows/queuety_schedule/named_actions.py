"""The actions as the command, the page and the JSON API ask for them: by name, with JSON values."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from queuety_core import LIVE, InvalidArgument, Query, Queuety, as_name
from queuety_schedule import actions
from queuety_schedule.entry import entries_of
from queuety_schedule.reports import ScheduleInfo, schedules
from queuety_schedule.state import STATE, ScheduleState

ACTIONS = ("run", "pause", "resume", "remove")


class Done(NamedTuple):
    """What an action did, for a program and for a person."""

    answer: dict[str, Any]
    sentence: str


def perform(app: Queuety, action: str, name: str) -> Done:
    """Do one of `ACTIONS` to a schedule."""
    if action == "run":
        newest = app.select(Query(order="newest", limit=1))
        job_id = actions.run_now(app, name)
        if newest and job_id <= newest[0].id:  # Ids only rise, so this is an earlier job's.
            return Done({"id": job_id}, f"Job {job_id} holds the key, so no new job was pushed.")
        return Done({"id": job_id}, f'Pushed job {job_id} for "{name}".')
    if action == "pause":
        actions.pause_schedule(app, name)
        return Done({"paused": True}, f'Paused "{name}".{_still_to_run(app, name)}')
    if action == "resume":
        actions.resume_schedule(app, name)
        return Done({"paused": False}, f'Resumed "{name}".')
    left = _still_to_run(app, name)
    if not actions.remove_schedule(app, name):
        raise actions.UnknownSchedule(f"There is no schedule named {name!r}.")
    return Done({"removed": True}, f'Removed "{name}".{left}')


def _still_to_run(app: Queuety, name: str) -> str:
    """With jitter or a delay, a job that was pushed may start long after its tick."""
    cells = app.read_many([STATE + as_name(name, "A schedule's name")])
    last = ScheduleState.read(cells, name).last_job
    if not (last and app.select(Query(ids=[last], statuses=LIVE))):
        return ""
    return f" Jobs that it has pushed will still run, such as job {last}, unless you cancel them."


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

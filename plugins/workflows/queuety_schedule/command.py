"""`queuety schedules`."""

import json
from typing import TYPE_CHECKING, Any

import click

from queuety_core import (
    NON_EMPTY,
    SECONDS,
    Queuety,
    json_option,
    one_line,
    pass_app,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from queuety_schedule.reports import ScheduleInfo

_ACTIONS = ("run", "pause", "resume", "remove", "set")
_FOR_LISTING = ("prefix", "after", "limit")


@click.command("schedules")
@click.option("--prefix", metavar="TEXT", help="List only the names that start with this.")
@click.option("--after", metavar="NAME", help="List those that follow this one.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="List at most this many.")
@click.option("--run", metavar="NAME", help="Push this schedule's job now, and print its id.")
@click.option("--pause", metavar="NAME", help="Push none of its ticks until it is resumed.")
@click.option("--resume", metavar="NAME", help="Go on from its next tick.")
@click.option("--remove", metavar="NAME", help="Remove a stored schedule.")
@click.option("--set", metavar="NAME", help="Store or replace a schedule, from the options below.")
@click.option("--job", type=NON_EMPTY, metavar="NAME", help="The job to push.")
@click.option("--payload", metavar="JSON", help="The job's fields.")
@click.option("--cron", metavar="LINE", help='Such as "30 3 * * MON-FRI".')
@click.option("--every", type=SECONDS, help="Such as 90, 15m or 2h.")
@click.option("--timezone", metavar="ZONE", help="Default: UTC, or in Django TIME_ZONE.")
@click.option("--overlap", type=click.Choice(["skip", "allow"]), help="Default: skip.")
@click.option("--jitter", type=SECONDS, help="Delay each run by up to this long.")
@click.option("--options", metavar="JSON", help='A push\'s options, such as {"queue": "mail"}.')
@json_option
@pass_app
def schedules_command(app: Queuety, as_json: bool, **flags: Any) -> None:
    """List the schedules with their next runs, or run or change one."""
    given = {flag: value for flag, value in flags.items() if value is not None}
    action = next((action for action in _ACTIONS if action in given), None)
    for flag in given:
        kind = None if flag in _FOR_LISTING else flag if flag in _ACTIONS else "set"
        if kind != action:
            fault = f"cannot be combined with --{action}" if action else "needs --set NAME"
            raise click.UsageError(f"--{flag} {fault}.")
    if action:
        name = given.pop(action)
        answer, sentence = _act(app, action, name, given)
        print_json(answer) if as_json else click.echo(one_line(sentence))
    else:
        _list(app, as_json, given)


def _act(app: Queuety, action: str, name: str, flags: dict[str, Any]) -> tuple[object, str]:
    """Do an action, and return what to print as JSON and as text."""
    from queuety_schedule import named_actions

    if action != "set":
        done = named_actions.perform(app, action, name)
        return done.answer, str(done.answer.get("id", done.sentence))
    if "job" not in flags:
        raise click.UsageError("--set needs --job.")
    app.job_type(flags["job"])
    options = _json_object(flags.pop("options", "{}"), "--options")
    payload = _json_object(flags.pop("payload", "{}"), "--payload")
    info = named_actions.set_from_json(app, options | flags | {"name": name, "payload": payload})
    when = "It is paused." if info.paused else f"Its next run is at {_next_run(info, 0)}."
    return info, f'Set "{name}". {when}'


def _json_object(text: str, flag: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.UsageError(f"{flag} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise click.UsageError(f"{flag} must be a JSON object.")
    return value


def _list(app: Queuety, as_json: bool, flags: dict[str, Any]) -> None:
    from queuety_schedule.reports import schedules

    found = schedules(app, **flags)
    if as_json:
        print_json(found)
    elif found:
        now = app.now()
        print_table(["Name", "Job", "When", "Next run", "Last run"], [_row(s, now) for s in found])
    elif flags.keys() - {"limit"}:
        click.echo("No schedule matches.")
    else:
        click.echo(
            "There are no schedules. Add a [[schedule]] entry to the config file, or use --set."
        )


def _row(info: "ScheduleInfo", now: float) -> list[object]:
    if info.error:
        return [info.name, None, None, None, f"unreadable: {info.error}"]
    when = info.cron or f"every {info.every:.15g} s"
    return [info.name, info.job, when, _next_run(info, now), _last_run(info)]


def _next_run(info: "ScheduleInfo", now: float) -> str:
    overdue = " (overdue)" if info.next_run.timestamp() < now else ""
    return "paused" if info.paused else f"{info.next_run:%Y-%m-%d %H:%M:%S %Z}{overdue}"


def _last_run(info: "ScheduleInfo") -> str | None:
    if not info.last_job:
        return None
    when = f", {info.last_run:%Y-%m-%d %H:%M:%S %Z}" if info.last_run else ""
    return f"job {info.last_job}, {info.last_state or 'deleted'}{when}"

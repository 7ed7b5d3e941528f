"""`queuety schedules`."""

import click

from queuety_core import Queuety, json_option, pass_app, print_json, print_table
from queuety_schedule.actions import run_now
from queuety_schedule.reports import ScheduleInfo, schedules


@click.command("schedules")
@click.option("--run", metavar="NAME", help="Push this entry's job now, and print its id.")
@json_option
@pass_app
def schedules_command(app: Queuety, run: str | None, as_json: bool) -> None:
    """List the schedules with their next runs, or run one now."""
    if run is not None:
        job = run_now(app, run)
        print_json({"id": job} if as_json else job)
        return
    found = schedules(app)
    if as_json:
        print_json(found)
    elif found:
        now = app.driver.now()
        print_table(["Name", "Job", "When", "Next run", "Last run"], [_row(s, now) for s in found])
    else:
        click.echo("There are no schedules. Add a [[schedule]] entry to the config file.")


def _row(info: ScheduleInfo, now: float) -> list[object]:
    overdue = " (overdue)" if info.next_run.timestamp() < now else ""
    return [
        info.name,
        info.job,
        info.cron or f"every {info.every:.15g} s",
        f"{info.next_run:%Y-%m-%d %H:%M:%S %Z}{overdue}",
        info.last_job and f"job {info.last_job}, {info.last_state or 'deleted'}",
    ]

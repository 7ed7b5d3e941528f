"""What the plugin gives the kernel."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from queuety_core import Chore, ConfigError, Queuety, QueuetyError, hookimpl, one_line
from queuety_schedule.runs import entries_of, prepare_run
from queuety_schedule.scheduler import LONGEST_REST, Ticker

if TYPE_CHECKING:
    import click


@hookimpl
def queuety_settings() -> Mapping[str, Any]:
    from queuety_schedule.entry import Entry

    return {"schedule": list[Entry]}


@hookimpl
def queuety_check(app: Queuety) -> None:
    seen = set()
    for entry in entries_of(app):
        where = f'{app.settings.file or "The settings"}: [[schedule]] "{entry.name}"'
        if entry.name in seen:
            raise ConfigError(f"{where} is there twice. Give each entry a name of its own.")
        seen.add(entry.name)
        try:
            app.job_type(entry.job)
            prepare_run(app, entry, 0)
        except QueuetyError as error:
            raise ConfigError(one_line(f"{where}: {error}")) from None


@hookimpl
def queuety_chores(app: Queuety) -> list[Chore]:
    return [Chore("schedule", LONGEST_REST, Ticker(app).run)] if entries_of(app) else []


@hookimpl
def queuety_commands() -> list["click.Command"]:
    from queuety_schedule.command import schedules_command

    return [schedules_command]


@hookimpl(optionalhook=True)
def queuety_dashboard_routes() -> Sequence[object]:
    from queuety_schedule.pages import routes

    return routes()

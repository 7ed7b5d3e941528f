"""What the plugin gives the kernel. Every command loads this, so each hook imports for itself."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from queuety_core import (
    Change,
    Chore,
    ConfigError,
    Queuety,
    QueuetyError,
    Transaction,
    hookimpl,
    one_line,
)

if TYPE_CHECKING:
    import click


@hookimpl
def queuety_settings() -> Mapping[str, Any]:
    from queuety_schedule.entry import Entry

    return {"schedule": list[Entry]}


@hookimpl
def queuety_check(app: Queuety) -> None:
    from queuety_schedule.entry import entries_of

    seen = set()
    for entry in entries_of(app):
        where = _place_of(app, entry.name)
        if entry.name in seen:
            raise ConfigError(f"{where} is there twice. Give each entry a name of its own.")
        seen.add(entry.name)
        try:
            app.job_type(entry.job)
            entry.prepare(app)
        except QueuetyError as error:
            raise ConfigError(one_line(f"{where}: {error}")) from None


@hookimpl
def queuety_queues(app: Queuety) -> list[str]:
    from queuety_schedule.queues import named_queues

    return named_queues(app)


@hookimpl
def queuety_chores(app: Queuety) -> list[Chore]:
    from queuety_schedule.entry import entries_of
    from queuety_schedule.file_scheduler import LONGEST_REST, FileScheduler
    from queuety_schedule.stored_scheduler import POLL_SECONDS, StoredScheduler

    chores = [Chore("schedule", LONGEST_REST, FileScheduler(app).run)] if entries_of(app) else []
    return [*chores, Chore("stored schedules", POLL_SECONDS, StoredScheduler(app).run)]


@hookimpl
def queuety_jobs_deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    if runs := [job for job in jobs if "schedule" in job.meta]:
        from queuety_schedule.endings import remember_endings

        remember_endings(tx, runs)


@hookimpl
def queuety_commands() -> list["click.Command"]:
    from queuety_schedule.command import schedules_command

    return [schedules_command]


@hookimpl(optionalhook=True)
def queuety_dashboard_routes() -> Sequence[object]:
    from queuety_schedule import api, pages

    return [*pages.routes(), *api.routes()]


def _place_of(app: Queuety, name: str) -> str:
    return f'{app.settings.file or "The settings"}: [[schedule]] "{name}"'

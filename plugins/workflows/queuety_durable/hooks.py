"""What the plugin gives the kernel. Every command loads this, so each hook imports for itself."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from queuety_core import (
    Change,
    JobRecord,
    Queuety,
    Transaction,
    hookimpl,
)
from queuety_durable import undo  # noqa: F401 - registers the undo job, which any worker may get.

if TYPE_CHECKING:
    import click


@hookimpl
def queuety_jobs_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := [job for job in jobs if job.meta or job.state != "done"]:
        from queuety_durable import endings

        endings.ended(tx, ours)


@hookimpl
def queuety_jobs_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    from queuety_durable import endings

    endings.retried(tx, jobs)


@hookimpl
def queuety_is_awaited(meta: Mapping[str, Any]) -> bool | None:
    from queuety_durable.cells import PARENT

    return PARENT in meta or None


@hookimpl
def queuety_jobs_kept(tx: Transaction, jobs: Sequence[Change]) -> list[int]:
    from queuety_durable import child_endings

    return child_endings.kept(tx, jobs)


@hookimpl
def queuety_jobs_deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    from queuety_durable import endings

    endings.deleted(tx, jobs)


@hookimpl
def queuety_timers(app: Queuety) -> dict[str, Callable[[Mapping[str, Any]], None]]:
    from queuety_durable import child_endings
    from queuety_durable.cells import TIMERS

    return {TIMERS: functools.partial(child_endings.on_timers, app)}


@hookimpl
def queuety_commands() -> list["click.Command"]:
    from queuety_durable.command import signal_command, steps_command

    return [signal_command, steps_command]


@hookimpl(optionalhook=True)
def queuety_dashboard_routes() -> Sequence[object]:
    from queuety_durable import api, pages

    return [*pages.routes(), *api.routes()]


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> object:
    from queuety_durable.pages import panel

    return panel(app, job)


@hookimpl(optionalhook=True)
def queuety_dashboard_side_effects(app: Queuety, action: str, jobs: Iterable[Change]) -> list[str]:
    from queuety_durable.side_effects import of_action

    return of_action(app, action, jobs)

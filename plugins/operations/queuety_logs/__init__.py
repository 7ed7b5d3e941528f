"""Keeps what jobs log, and names the job in each line that it logs to a worker's console."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from queuety_core import JobRecord, Middleware, Queuety, hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    import click

    from queuety_logs.stream import LogLine, logs_of

__all__ = ["LogLine", "logs_of"]


if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, {".stream": ["LogLine", "logs_of"]})


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_logs.settings import LogsSettings

    return {"logs": LogsSettings}


@hookimpl
def queuety_global_middleware(app: Queuety) -> list[Middleware]:
    if not (settings := app.settings.section("logs")).store:
        return []
    from queuety_logs.capture import StoreLogs

    return [StoreLogs(settings)]


@hookimpl
def queuety_runner_started(app: Queuety) -> None:
    if app.settings.section("logs").store:
        from queuety_logs.console import name_jobs_on_console

        name_jobs_on_console(is_json=app.settings.worker.log_format == "json")


@hookimpl
def queuety_commands() -> list["click.Command"]:
    from queuety_logs.command import logs

    return [logs]


@hookimpl(optionalhook=True)
def queuety_dashboard_routes() -> Sequence[object]:
    from queuety_dashboard import stream_route
    from queuety_logs.stream import LOGS

    return [stream_route(LOGS, "lines")]


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> object:
    from queuety_dashboard import stream_panel
    from queuety_logs.stream import LOGS

    return stream_panel(LOGS, app, job, "queuety_logs:logs.html", most=200)

"""Keeps what jobs log, and names the job in each line that it logs to a worker's console."""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from queuety_core import JobRecord, Middleware, Queuety, hookimpl

if TYPE_CHECKING:
    import click

    from queuety_logs.stream import LogLine, logs_of

__all__ = ["LogLine", "logs_of"]

_NAMES_BY_MODULE = {
    "stream": ("LogLine", "logs_of"),
}

if not TYPE_CHECKING:
    # Every command loads this module, so each public name is imported when it is first asked for.
    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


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
    from queuety_logs.pages import routes

    return routes()


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> object:
    from queuety_logs.pages import panel

    return panel(app, job)

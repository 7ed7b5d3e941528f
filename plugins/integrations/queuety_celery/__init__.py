"""Runs Celery's tasks unchanged.

Every Queuety process loads this module, so it imports Celery only where `[celery]` names an app.
"""

from collections.abc import Callable, Sequence
from typing import Any

from queuety_celery.keys import TASK_ID
from queuety_core import Change, Channel, JobFailed, Queuety, Transaction, current, hookimpl

__all__: list[str] = []


def _is_on(app: Queuety) -> bool:
    return bool(app.settings.section("celery").app)


@hookimpl
def queuety_settings() -> dict[str, Any]:
    from queuety_celery.settings import CelerySettings

    return {"celery": CelerySettings}


@hookimpl
def queuety_before_imports(app: Queuety) -> None:
    if _is_on(app):
        from queuety_celery.jobs import register_tasks

        register_tasks(app)


@hookimpl
def queuety_channels() -> dict[str, Channel]:
    from queuety_celery import keys, starts, writes

    return {keys.WRITES: Channel(writes.handle), keys.PERMITS: Channel(starts.handle)}


@hookimpl
def queuety_attempt_failed(error: JobFailed) -> None:
    if _is_on(current().app):
        from queuety_celery.jobs import after_failure

        after_failure(error)


@hookimpl
def queuety_jobs_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    if tasks := [job for job in jobs if TASK_ID in job.meta]:
        from queuety_celery.endings import on_ended

        on_ended(tx, tasks)


@hookimpl
def queuety_jobs_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    if tasks := [job for job in jobs if TASK_ID in job.meta]:
        from queuety_celery.endings import on_retried

        on_retried(tx, tasks)


@hookimpl
def queuety_check(app: Queuety) -> None:
    if _is_on(app):
        from queuety_celery.checks import check

        check(app)


@hookimpl
def queuety_warnings(app: Queuety) -> list[str]:
    if not _is_on(app):
        return []
    from queuety_celery.checks import warnings

    return list(warnings(app))


@hookimpl(optionalhook=True)
def queuety_companion(app: Queuety) -> Callable[[], Any] | None:
    def make() -> Any:
        from queuety_celery.loading import imported_app

        imported_app(app)  # First, since it explains a missing Celery.
        from queuety_celery.lifecycle import CeleryCompanion

        return CeleryCompanion(app)

    return make if _is_on(app) else None


@hookimpl
def queuety_runner_started(app: Queuety) -> None:
    if _is_on(app):
        from queuety_celery.lifecycle import start_runner

        start_runner(app)


@hookimpl
def queuety_runner_stopped(app: Queuety) -> None:
    if _is_on(app):
        from queuety_celery.lifecycle import stop_runner

        stop_runner(app)


@hookimpl
def queuety_show_payload(name: str, payload: Any, meta: Any) -> dict[str, Any] | None:
    from queuety_celery.showing import shown_payload

    return shown_payload(name, payload, meta)

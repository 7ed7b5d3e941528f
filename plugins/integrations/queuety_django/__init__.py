"""Queuety in a Django project: a Django app, a `django.tasks` backend and a Queuety plugin.

Every Queuety process loads this module, so it imports Django only where the project uses it.
"""

import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from queuety_core import (
    AmbientTransaction,
    CallerConnection,
    ConfigError,
    JobFailed,
    Queuety,
    SettingsSource,
    current,
    find_config_file,
    hookimpl,
)
from queuety_dbapi import report_write_locks
from queuety_django.write_locks import locks_of_atomic
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_django.backend import Backend
    from queuety_django.task_jobs import as_job
    from queuety_django.task_options import job_options
    from queuety_django.testcases import QueuetyMixin

__all__ = ["Backend", "QueuetyMixin", "as_job", "job_options"]


if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            ".backend": ["Backend"],
            ".task_jobs": ["as_job"],
            ".task_options": ["job_options"],
            ".testcases": ["QueuetyMixin"],
        },
    )

report_write_locks(locks_of_atomic)


def _is_djangos(app: Queuety) -> bool:
    """Whether the app has its settings from Django. Any other app is left alone."""
    module = sys.modules.get(f"{__name__}.source")
    return module is not None and isinstance(app.settings.source, module.DjangoSource)


@hookimpl
def queuety_settings_source() -> SettingsSource | None:
    if "django.conf" not in sys.modules and not os.environ.get("DJANGO_SETTINGS_MODULE"):
        return None
    from queuety_django.project import has_our_app

    if not has_our_app():
        return None
    from queuety_django.source import read_source

    return read_source()


@hookimpl
def queuety_before_imports(app: Queuety) -> list[str] | None:
    if not _is_djangos(app):
        return None
    from queuety_django.discovery import job_modules

    return job_modules()


@hookimpl
def queuety_ambient_transaction(app: Queuety) -> Callable[[], AmbientTransaction | None] | None:
    if not _is_djangos(app):
        return None
    from queuety_django.transactions import TransactionFinder

    return TransactionFinder(app.settings).find


@hookimpl
def queuety_connection(connection: Any) -> CallerConnection | None:
    if not (hasattr(connection, "in_atomic_block") and hasattr(connection, "settings_dict")):
        return None
    from queuety_django.transactions import DjangoConnection

    return DjangoConnection(connection)


@hookimpl
def queuety_run_scope(app: Queuety) -> Callable[[], AbstractContextManager[None]] | None:
    if not _is_djangos(app):
        return None
    from queuety_django.recycling import recycled_connections

    return recycled_connections


@hookimpl
def queuety_check(app: Queuety) -> None:
    if _is_djangos(app):
        from queuety_django.discovery import register_other_tasks

        register_other_tasks()
    elif _has_missed_the_project(app):
        raise ConfigError(
            "This process began without the Django project's settings, so it would serve another "
            'queue than the project\'s. With "queuety_django" in INSTALLED_APPS, put the settings '
            'in QUEUETY, and use "python manage.py queuety" or set DJANGO_SETTINGS_MODULE.'
        )


def _has_missed_the_project(app: Queuety) -> bool:
    """The `queuety` command does not know the settings module that `manage.py` names."""
    settings = app.settings
    if settings.file is None:
        is_bare = "url" not in settings.model_fields_set and not app.job_names()
        return is_bare and (settings.folder / "manage.py").is_file()
    if "django.conf" not in sys.modules or {"QUEUETY_CONFIG", "QUEUETY_URL"} & os.environ.keys():
        return False
    # The file's imports have loaded a project, whose own processes may never read that file.
    return queuety_settings_source() is not None and settings.file == find_config_file()


@hookimpl
def queuety_queues(app: Queuety) -> list[str]:
    if not _is_djangos(app):
        return []
    from queuety_django.source import our_backends

    return [queue for entry in our_backends() for queue in entry.get("QUEUES", ())]


@hookimpl
def queuety_warnings(app: Queuety) -> list[str]:
    if not _is_djangos(app):
        return []
    from queuety_django.caches import shared_caches

    return shared_caches(app.settings.url)


@hookimpl
def queuety_worker_started(app: Queuety) -> None:
    if _is_djangos(app):
        from queuety_django import logs, project

        project.require_settings_module()
        logs.print_once()


@hookimpl
def queuety_runner_started(app: Queuety) -> None:
    if _is_djangos(app):
        from queuety_django import logs, recycling

        logs.print_once()
        recycling.check_health_before_reuse()


@hookimpl(tryfirst=True)
def queuety_attempt_failed(error: JobFailed, exception: BaseException | None) -> None:
    if _is_djangos(current().app):
        from queuety_django.recycling import clean_up

        clean_up()  # Receivers must not get a connection that the job has broken.
    if tasks := sys.modules.get(f"{__name__}.task_jobs"):
        tasks.signal_failure(error)

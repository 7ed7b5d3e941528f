"""What `manage.py check` says about Queuety. It connects to no database."""

from collections.abc import Iterator
from typing import Any

from django.core import checks
from django.db import router

from queuety_core import ConfigError, Queuety
from queuety_django import task_library
from queuety_django.project import APP
from queuety_django.source import NAME, DjangoSource, our_backends


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    try:
        return list(_messages(Queuety()))
    except ConfigError as error:
        return [checks.Error(str(error), id=f"{APP}.E001")]


def _messages(app: Queuety) -> Iterator[checks.CheckMessage]:
    for entry in app.settings.middleware:
        app.plugins.resolve("queuety_middleware", "middleware", entry.use)
    if our_backends() and not task_library.installed():
        yield checks.Error(
            "TASKS is set, but Django has no tasks before version 6.",
            hint="Run: pip install django-tasks",
            id=f"{APP}.E003",
        )
    source = app.settings.source
    if not isinstance(source, DjangoSource):
        yield checks.Warning(
            f"Queuety does not read {NAME}, so pushes do not join atomic().",
            hint='Unset QUEUETY_CONFIG, and keep "django" out of disable_plugins.',
            id=f"{APP}.W001",
        )
        return
    if source.problem:
        raise ConfigError(source.problem)
    if (source.folder / "queuety.toml").exists():
        yield checks.Warning(
            f"queuety.toml has no effect in a project that has installed {APP}.",
            hint=f"Move its settings to {NAME}, and delete it.",
            id=f"{APP}.W002",
        )
    if source.database_url and not router.allow_migrate(source.alias, APP):
        yield checks.Warning(
            f'A database router keeps migrate from making the queue\'s tables in "{source.alias}".',
            hint=f'Allow the app {APP} there, or run "python manage.py queuety migrate".',
            id=f"{APP}.W003",
        )

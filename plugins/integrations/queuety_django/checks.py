"""What `manage.py check` says about Queuety.

Django runs these before most commands, so they connect to no database and import no jobs.
"""

import importlib.util
from collections.abc import Iterator
from typing import Any

from django.core import checks
from django.db import router

from queuety_core import ConfigError, JobOptions, Queuety, one_line, suggestion
from queuety_django import task_library
from queuety_django.caches import shared_caches
from queuety_django.project import APP
from queuety_django.source import NAME, DjangoSource, our_backends


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    try:
        return list(_messages(Queuety()))
    except ConfigError as error:
        return [checks.Error(str(error), id=f"{APP}.E001")]


def _messages(app: Queuety) -> Iterator[checks.CheckMessage]:
    _check_middleware(app)
    _check_imports(app)
    _check_task_options()
    if app.settings.url.startswith("postgres") and not _exists("psycopg"):
        raise ConfigError('The queue needs psycopg 3. Run: pip install "queuety[postgres]"')
    if app.settings.url.startswith(("mysql", "mariadb")) and not _exists("pymysql"):
        raise ConfigError('The queue needs PyMySQL. Run: pip install "queuety[mysql]"')
    if our_backends() and not task_library.installed():
        yield checks.Error(
            "TASKS is set, but Django has no tasks before version 6.",
            hint="Run: pip install django-tasks",
            id=f"{APP}.E003",
        )
    for problem in shared_caches(app.settings.url):
        yield checks.Warning(problem, id=f"{APP}.W004")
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
    if app.settings.password_provider and app.settings.url == source.database_url:
        raise ConfigError(
            f'{NAME}: "password_provider" has no effect, since Django makes the connections. '
            'Have its backend supply the password, or give the queue a "url".'
        )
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


def _check_middleware(app: Queuety) -> None:
    for entry in app.settings.middleware:
        factory = app.plugins.resolve("queuety_middleware", "middleware", entry.use)
        try:
            factory(**entry.model_extra or {})
        except (TypeError, ValueError) as error:
            raise ConfigError(one_line(f'{NAME}: middleware "{entry.use}": {error}')) from None


def _check_imports(app: Queuety) -> None:
    for module in app.settings.imports:
        if not _exists(module):
            raise ConfigError(one_line(f'{NAME}: "imports" lists "{module}", which is no module.'))


def _check_task_options() -> None:
    known = [*JobOptions.__annotations__, "unique", "unique_until", "middleware"]
    for entry in our_backends():
        for name in entry.get("OPTIONS", ()):
            # A name that is like none of these may be a plugin's. The first task settles that.
            if name not in known and (hint := suggestion(name.lower(), known)):
                raise ConfigError(f'TASKS: OPTIONS has no option "{name}".{hint}')


def _exists(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError as error:
        # Finding a module imports its packages, which may need what only workers have installed.
        return not f"{module}.".startswith(f"{error.name}.")
    except (ImportError, ValueError):
        return False

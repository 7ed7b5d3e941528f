"""Loads the application and its task modules, as Celery's own worker would."""

import contextlib
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from queuety_core import ConfigError, Queuety, one_line


def celery_app(app: Queuety) -> Any:
    """Return the finalized Celery application that `[celery] app` names, with all its tasks."""
    return app.part(_load)


def imported_app(app: Queuety) -> Any:
    """Return it with its modules imported. Its tasks may not have read its settings yet."""
    return app.part(_import)


def _load(app: Queuety) -> Any:
    celery = imported_app(app)
    with _explained(app):
        celery.finalize()
        bind_time_limits(celery)
    return celery


def _import(app: Queuety) -> Any:
    name = app.settings.section("celery").app
    try:
        from celery import Celery
        from celery.app.utils import find_app
    except ImportError as error:
        raise ConfigError(
            f'[celery] needs Celery: pip install "queuety[celery]" ({error})'
        ) from None
    if (folder := str(app.settings.folder)) not in sys.path:
        sys.path.insert(0, folder)
    with _explained(app):
        found = find_app(name)
        if isinstance(found, Celery):
            # Threads have no current application, and `shared_task` would find an empty one.
            found.set_current()
            found.set_default()
            found.loader.init_worker()
            return found
    raise ConfigError(
        f'[celery] app: "{name}" is a {type(found).__name__}, and not a Celery application. '
        'Name one as "module:attribute".'
    )


@contextlib.contextmanager
def _explained(app: Queuety) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        name = app.settings.section("celery").app
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if "importlib" not in frame.filename][-1]
        cause = f"{type(error).__name__}: {error} ({last.filename}, line {last.lineno})"
        raise ConfigError(
            one_line(f'[celery] app: "{name}" could not be loaded: {cause}')
        ) from error


def bind_time_limits(celery: Any) -> None:
    """Celery 5.6 leaves the application's limits to its worker's pool."""
    for task in celery.tasks.values():
        task.time_limit = task.time_limit or celery.conf.task_time_limit
        task.soft_time_limit = task.soft_time_limit or celery.conf.task_soft_time_limit

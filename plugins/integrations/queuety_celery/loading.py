"""Loads the application and its task modules, as Celery's own worker would."""

import sys
import traceback
from typing import Any

from queuety_core import ConfigError, Queuety, one_line


def celery_app(app: Queuety) -> Any:
    """Return the finalized Celery application that `[celery] app` names, with all its tasks."""
    return app.part(_load)


def _load(app: Queuety) -> Any:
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
    try:
        found = find_app(name)
        if isinstance(found, Celery):
            # Threads have no current application, and `shared_task` would find an empty one.
            found.set_current()
            found.set_default()
            found.loader.init_worker()
            found.finalize()
            _bind_time_limits(found)
            return found
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if "importlib" not in frame.filename][-1]
        cause = f"{type(error).__name__}: {error} ({last.filename}, line {last.lineno})"
        raise ConfigError(
            one_line(f'[celery] app: "{name}" could not be loaded: {cause}')
        ) from error
    raise ConfigError(
        f'[celery] app: "{name}" is a {type(found).__name__}, and not a Celery application. '
        'Name one as "module:attribute".'
    )


def _bind_time_limits(celery: Any) -> None:
    """Celery 5.6 leaves the application's limits to its worker's pool."""
    for task in celery.tasks.values():
        task.time_limit = task.time_limit or celery.conf.task_time_limit
        task.soft_time_limit = task.soft_time_limit or celery.conf.task_soft_time_limit

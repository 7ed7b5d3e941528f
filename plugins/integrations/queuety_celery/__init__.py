"""Runs Celery's tasks unchanged.

Every Queuety process loads this module, so it imports Celery only where `[celery]` names an app.
"""

from typing import Any

from queuety_core import Queuety, hookimpl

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
        from queuety_celery.loading import celery_app

        celery_app(app)

"""Fits Celery's care of Django's connections to a worker of ours."""

from typing import Any

from celery import signals
from celery.fixups.django import DjangoFixup

from queuety_core import Queuety


def adapt(app: Queuety, celery: Any) -> None:
    """Close the connections that are open, so that none crosses a fork."""
    for fixup in celery._fixups:
        if isinstance(fixup, DjangoFixup):
            care = fixup.worker_fixup.install()
            care._close_database()
            if app.settings.source is not None:
                # Our Django app recycles them, and does not open one for each task.
                signals.task_prerun.disconnect(care.on_task_prerun)
                signals.task_postrun.disconnect(care.on_task_postrun)

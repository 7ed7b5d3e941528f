"""Sends Celery's logging signals, in the companion and in any runner that is no copy of it."""

import logging
from typing import Any

from celery import signals


def set_up_logging(celery: Any) -> None:
    """The worker's own format stays, unless the application has a say."""
    root = logging.getLogger()
    details = {"loglevel": root.level, "logfile": None, "colorize": False}
    details |= {"format": celery.conf.worker_log_format}
    celery.log.already_setup = True
    if signals.setup_logging.has_listeners():
        _leave_to_application(root, details)
        return
    signals.after_setup_logger.send(sender=None, logger=root, **details)
    if signals.after_setup_task_logger.has_listeners():
        # Its receivers expect a logger that has a handler of its own, and does not propagate.
        celery.log.setup_task_loggers(root.level, colorize=False)


def _leave_to_application(root: logging.Logger, details: dict[str, Any]) -> None:
    """Beside the worker's handler, `basicConfig` would do nothing, and other ways print twice."""
    ours = [it for it in root.handlers if type(it.formatter).__module__.startswith("queuety_")]
    for handler in ours:
        root.removeHandler(handler)
    answers = signals.setup_logging.send(sender=None, **details)
    if not root.handlers:
        root.handlers = ours
    for _, answer in answers:
        if isinstance(answer, Exception):
            raise answer

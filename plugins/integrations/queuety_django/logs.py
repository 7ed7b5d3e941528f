"""Makes a worker's logging and the project's `LOGGING` get along."""

import logging
import sys

from django.conf import settings

from queuety_django import task_library


def enable_our_loggers() -> None:
    """Undo `disable_existing_loggers`, since a runner has our loggers before Django starts."""
    for name, logger in list(logging.root.manager.loggerDict.items()):
        if name.partition(".")[0] == "queuety" and isinstance(logger, logging.Logger):
            logger.disabled = False


def print_once() -> None:
    """Keep a line that `LOGGING` already prints from the handler that a worker adds to the root."""
    config = settings.LOGGING or {}
    root = config.get("root") or config.get("loggers", {}).get("") or {}
    if not root.get("handlers") and settings.LOGGING_CONFIG:
        for handler in filter(_is_console, logging.root.handlers):
            handler.addFilter(_is_not_printed_yet)


def _is_not_printed_yet(record: logging.LogRecord) -> bool:
    if record.name in task_library.NAMES:
        return False  # The worker has its own line for each run.
    logger = logging.getLogger(record.name)
    while logger.parent:
        if any(map(_is_console, logger.handlers)):
            return False
        logger = logger.parent
    return True


def _is_console(handler: logging.Handler) -> bool:
    # By name too, since a worker replaces the streams after Django has made its handlers.
    stream = getattr(handler, "stream", None)
    name = getattr(stream, "name", None)
    return stream in (sys.stdout, sys.stderr) or name in ("<stdout>", "<stderr>")

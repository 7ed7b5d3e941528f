"""Runs the application's bootsteps that need no part of Celery's worker but its timer."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any

from celery.worker.components import Timer
from kombu.utils.imports import symbol_by_name

log = logging.getLogger("queuety")


def left_out(celery: Any) -> list[str]:
    """Return the names of those that are not started."""
    steps = [step for step in map(symbol_by_name, celery.steps["worker"]) if not _can_run(step)]
    steps += map(symbol_by_name, celery.steps["consumer"])
    return sorted(step.__name__ for step in steps)


def start(worker: Any, stops: contextlib.ExitStack) -> None:
    """Start them in order, and leave it to `stops` to end them."""
    stops.callback(worker.timer.stop)
    for step in worker.steps:
        if step and _can_run(type(step)) and _call(step.start, worker):
            stops.callback(_call, step.stop, worker)
            stops.callback(_call, step.close, worker)


def _can_run(step: Any) -> bool:
    if step.__module__.startswith("celery."):
        return step is Timer
    return all(_can_run(symbol_by_name(needed)) for needed in step.requires)


def _call(method: Callable[[Any], object], worker: Any) -> bool:
    try:
        method(worker)
    except Exception:
        log.exception("The bootstep's %s failed.", method.__qualname__)
        return False
    return True

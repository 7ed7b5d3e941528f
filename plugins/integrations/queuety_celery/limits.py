"""A task's time limits and its rate limit."""

import contextlib
import math
import os
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any

from celery.exceptions import SoftTimeLimitExceeded
from celery.utils.time import rate

from queuety_core import Limit, Run, current

_WINDOWS_A_SECOND = 10


def time_limits(request: Any) -> tuple[float | None, float | None]:
    """Return the hard and the soft limit: the call's, or the task's, or the application's."""
    (hard, soft), task = request.time_limits, request.task
    hard = hard or task.time_limit
    if hard and current().app.settings.worker.timeout and hard == task.app.conf.task_time_limit:
        hard = None  # `[worker] timeout` takes the place of the application's limit.
    return hard, soft or task.soft_time_limit


@contextlib.contextmanager
def limited(run: Run, request: Any, hard: float | None, soft: float | None) -> Iterator[None]:
    with (
        run.deadline(hard) if hard else contextlib.nullcontext(),
        _soft_limit(run, request, soft) if soft else contextlib.nullcontext(),
    ):
        yield


@contextlib.contextmanager
def _soft_limit(run: Run, request: Any, seconds: float) -> Iterator[None]:
    def interrupt() -> None:
        run.stopper.throw(SoftTimeLimitExceeded())
        request.on_timeout(True, seconds)

    timer = threading.Timer(seconds, interrupt)
    timer.name, timer.daemon = "queuety-soft-limit", True
    try:
        timer.start()
        yield
    finally:
        with run.stopper.shield():
            timer.cancel()
            timer.join()
            run.stopper.throw(None)


class WorkersRateLimit:
    """Spaces a task's starts evenly, for each worker apart, as Celery does."""

    def __init__(self, name: str, per_second: float) -> None:
        capacity = math.ceil(per_second / _WINDOWS_A_SECOND)
        key = f"celery:rate:{name}:{socket.gethostname()}:{os.getppid()}"
        self._limit = Limit(key, f"the rate_limit of {name}", capacity, capacity / per_second)

    @classmethod
    def of(cls, task: Any) -> list["WorkersRateLimit"]:
        per_second = 0 if task.app.conf.worker_disable_rate_limits else rate(task.rate_limit)
        return [cls(task.name, per_second)] if per_second else []

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        current().spend(self._limit)
        return next(job)

"""Does in the test's thread what a worker would, on a clock that only the test moves."""

import contextlib
import logging
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from queuety_core import (
    PENDING,
    Chore,
    Driver,
    JobFailed,
    JobRecord,
    Query,
    Queuety,
    Settings,
    current,
    hookimpl,
)
from queuety_pytest.driver import TransactionalMemoryDriver

log = logging.getLogger("queuety")

SCHEME = "pytest"

_LEAST_STEP = 0.001

# Stopping at every chore's interval would make a year take minutes, so one advance stops for
# such chores at most this often.
_MOST_ROUNDS = 200


class FinishedRun(NamedTuple):
    """A job as one run left it, and the exception that failed the run, if any."""

    job: JobRecord
    error: BaseException | None


class _NextRun(NamedTuple):
    """When a chore is next due."""

    at: float
    may_slip: bool
    """Whether that is only its usual interval, and not a time that the chore asked for."""


class SimulatedWorker:
    """Runs due jobs and chores. As a plugin, it also supplies the driver and hears of failures."""

    def __init__(self) -> None:
        self.now = float(math.floor(time.time()))
        self._chores: list[Chore] | None = None
        self._due: dict[int, _NextRun] = {}
        self._errors: dict[int, BaseException | None] = {}

    @hookimpl
    def queuety_drivers(self) -> dict[str, Callable[[str, Settings], Driver]]:
        return {SCHEME: lambda url, settings: TransactionalMemoryDriver(clock=lambda: self.now)}

    @hookimpl
    def queuety_attempt_failed(self, error: JobFailed, exception: BaseException | None) -> None:
        run = current()
        self._errors[run.id] = exception
        # pytest shows this beside a failed test, whose cause would otherwise lie in the queue.
        log.warning(
            "Job %d, %s, failed on attempt %d.", run.id, run.name, run.attempt, exc_info=exception
        )

    @property
    def has_started(self) -> bool:
        return self._chores is not None

    def work_until(self, app: Queuety, end: float, queues: Sequence[str]) -> Iterator[FinishedRun]:
        """Yield each run with what it raised, stopping the clock wherever something falls due."""
        stride, timer = (end - self.now) / _MOST_ROUNDS, self.now
        with contextlib.closing(app.driver.listen()) as changes:
            while True:
                self._run_chores(app)
                if timer <= self.now or changes.wait(0):
                    yield from self._run_jobs(app, queues)
                    timer = self._next_timer(app)
                if self.now >= end:
                    return
                rounds = [max(at, self.now + stride * slip) for at, slip in self._due.values()]
                self.now = min(end, timer, *rounds)

    def _next_timer(self, app: Queuety) -> float:
        wait = app.driver.next_due()
        return math.inf if wait is None else self.now + (wait if wait > 0 else _LEAST_STEP)

    def _run_chores(self, app: Queuety) -> None:
        if self._chores is None:
            app.import_jobs()
            app.plugins.hook.queuety_check(app=app)
            offers = app.plugins.hook.queuety_chores(app=app)
            self._chores = [chore for offer in offers for chore in offer]
        for index, chore in enumerate(self._chores):
            if index not in self._due or self._due[index].at <= self.now:
                asked = chore.run()
                pause = chore.every if asked is None else max(asked, _LEAST_STEP)
                self._due[index] = _NextRun(self.now + pause, may_slip=asked is None)

    def _run_jobs(self, app: Queuety, queues: Sequence[str]) -> Iterator[FinishedRun]:
        busy, self._errors = True, {}
        process_task = app.plugins.provided("process_task")
        while busy:
            busy = False
            # With no queue to look at, nothing would clear the timers that have run.
            for queue in queues or _queues_in_use(app) or ["default"]:
                while jobs := process_task(app, queue):
                    errors, self._errors, busy = self._errors, {}, True
                    for error in errors.values():
                        if error and _ends_the_test(error):
                            raise error
                    yield from (FinishedRun(job, errors.get(job.id)) for job in jobs)


def _ends_the_test(error: BaseException) -> bool:
    """pytest's outcomes do, wherever they are raised. pytest-timeout raises that of `fail`."""
    if not (pytest := sys.modules.get("pytest")):
        return False  # Django's test runner uses this module too, and needs no pytest.
    return isinstance(error, pytest.fail.Exception | pytest.skip.Exception | pytest.exit.Exception)


def _queues_in_use(app: Queuety) -> list[str]:
    pending = Query(statuses=PENDING)
    return sorted(queue for (queue,) in app.count(pending, ["queue"]))

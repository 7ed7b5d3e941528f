"""Waits for a job, or for anything else that ends, without a statement for each look."""

import contextlib
import math
import queue
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator
from functools import partial
from typing import TypeVar

from queuety_calls.watch import Unended, watching
from queuety_core import (
    LIVE,
    Duration,
    InvalidState,
    JobRecord,
    Query,
    Queuety,
    QueuetyError,
    State,
    as_seconds,
    current,
)

T = TypeVar("T")

_PATIENCE = 3600.0
_PATIENCE_IN_A_JOB = 1.0


class WaitTimeout(QueuetyError, TimeoutError):
    """What was waited for did not end in time."""


def wait(app: Queuety, id: int, timeout: Duration | None = None) -> JobRecord:
    def look() -> JobRecord | None:
        if (job := app.get(id)).state is State.PENDING:
            note_wait(f"job {id} to start")
        return job if job.state.ended else None

    return until_ended(app, "Job", id, timeout, look, _unended_jobs)


def note_wait(what: str) -> None:
    with contextlib.suppress(InvalidState):  # The caller need not be a job.
        current().note_wait(what)


def until_ended(
    app: Queuety,
    noun: str,
    id: Hashable,
    timeout: Duration | None,
    look: Callable[[], T | None],
    unended: Unended,
) -> T:
    """Return the first thing that `look` finds. It is called again once `unended` omits the id."""
    began, patiences = time.monotonic(), _patiences(f"{noun} {id}", timeout)
    while (found := look()) is None:
        bell, patience = queue.SimpleQueue[None](), next(patiences)
        with (
            watching(app, unended, id, began, partial(bell.put, None)),
            contextlib.suppress(queue.Empty),
        ):
            bell.get(timeout=patience)
    return found


async def until_job_ended(
    app: Queuety, id: int, timeout: Duration | None, look: Callable[[], Awaitable[T]]
) -> T:
    """The same for async code, whose `look` raises `TimeoutError` until the job has ended."""
    import asyncio

    began, patiences = time.monotonic(), _patiences(f"Job {id}", timeout)
    call_soon = asyncio.get_running_loop().call_soon_threadsafe
    while True:
        with contextlib.suppress(TimeoutError):
            return await look()
        bell, patience = asyncio.Event(), next(patiences)
        with (
            watching(app, _unended_jobs, int(id), began, partial(call_soon, bell.set)),
            contextlib.suppress(TimeoutError),
        ):
            async with asyncio.timeout(patience):
                await bell.wait()


def _patiences(what: str, timeout: Duration | None) -> Iterator[float]:
    """Give how long to wait for the watch each time, and raise once the time is up.

    A job also looks for itself now and then, since that is how a long wait comes to be logged.
    """
    seconds = math.inf if timeout is None else as_seconds(timeout, "timeout")
    try:
        current()
        patience = _PATIENCE_IN_A_JOB
    except InvalidState:
        patience = _PATIENCE

    def patiences(began: float) -> Iterator[float]:
        while (waited := time.monotonic() - began) < seconds:
            yield min(max(waited, patience), seconds - waited)
        raise WaitTimeout(f"{what} did not end within {seconds:g} s.")

    return patiences(time.monotonic())


def _unended_jobs(app: Queuety, ids: list[int]) -> list[int]:
    return [row.id for row in app.select(Query(ids=ids)) if row.status in LIVE]

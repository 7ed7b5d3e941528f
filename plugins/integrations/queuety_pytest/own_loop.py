"""Lends a test's event loop to its jobs."""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Callable
from typing import TypeVar

from queuety_core import InvalidState, job_loop

T = TypeVar("T")


async def with_jobs_on_this_loop(work: Callable[[threading.Event], T]) -> T:
    """Call `work` on another thread, since a run blocks its thread while its coroutines go on.

    `work` is given an event, which is set once the test no longer waits for it.
    """
    __tracebackhide__ = True
    loop, unwanted = _running_loop(), threading.Event()
    # A future would replace a job's TimeoutError, and refuse its StopIteration.
    ended = asyncio.Event()
    values: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        __tracebackhide__ = True
        job_loop.set(loop)
        try:
            values.append(work(unwanted))
        except BaseException as error:
            errors.append(error)
        with contextlib.suppress(RuntimeError):  # The test has given up, and closed its loop.
            loop.call_soon_threadsafe(ended.set)

    # Unlike the loop's own threads, this one does not keep pytest from exiting if a job hangs.
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[run], name="queuety-drain", daemon=True).start()
    try:
        await ended.wait()
    finally:
        unwanted.set()
    if errors:
        raise errors.pop()
    return values[0]


def _running_loop() -> asyncio.AbstractEventLoop:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        raise InvalidState(
            "Async jobs run on asyncio, and this test does not. Use drain(), or with anyio's "
            'plugin, have the fixture anyio_backend return "asyncio".'
        ) from None

"""Runs a job's coroutines on the process's one event loop.

The pipeline itself is synchronous and stays on the job's thread, which waits here. When an async
middleware awaits `next`, the rest of the pipeline is sent back to that thread. So synchronous
code never blocks the loop, and a signal can still reach it.
"""

import asyncio
import contextlib
import contextvars
import functools
import os
import queue
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from queuety_core.model.control import Interrupt
from queuety_core.running.stopper import Stopper

_lock = threading.Lock()
job_loop = contextvars.ContextVar[asyncio.AbstractEventLoop]("job_loop")
"""A running loop of another thread, for the jobs of this context to use as their shared one."""


@functools.cache
def _loop_of(pid: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=_keep_running, args=[loop], name="queuety-loop", daemon=True).start()
    return loop


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    """A job can stop the loop, and so does `sys.exit()` in any task. Other jobs still need it."""
    while True:
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def shared_loop() -> asyncio.AbstractEventLoop:
    with _lock:
        return job_loop.get(None) or _loop_of(os.getpid())


class CoroutineRunner:
    """Carries one coroutine to the loop, and its calls of `next` back."""

    def __init__(self, stopper: Stopper) -> None:
        self._loop = shared_loop()
        self._stopper = stopper
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._task: asyncio.Task[None] | None = None

    def run(self, awaitable: Awaitable[Any]) -> Any:
        """Wait for the awaitable, in a copy of this thread's context, and return its value."""
        stopper = self._stopper
        with stopper.shield():
            self._loop.call_soon_threadsafe(self._start, awaitable)
            while callable(message := self._receive()):
                message()
            value, error = message
            if isinstance(error, asyncio.CancelledError) and stopper.is_due():
                raise Interrupt().with_traceback(error.__traceback__) from None
            if error:
                raise error
        return value

    async def call_back(self, function: Callable[[Any], Any], job: Any) -> Any:
        """Run a synchronous function on the job's thread, in a copy of this task's context."""
        future = self._loop.create_future()
        context = contextvars.copy_context()

        def serve() -> None:
            try:
                with self._stopper.unshield():
                    value = context.run(function, job)
            except BaseException as error:
                self._loop.call_soon_threadsafe(future.set_result, (None, error))
            else:
                self._loop.call_soon_threadsafe(future.set_result, (value, None))

        self._inbox.put(serve)
        try:
            value, error = await asyncio.shield(future)
        except asyncio.CancelledError:
            # The middleware gave up, as under asyncio.timeout: stop the coroutine inside it too.
            if (cancel := self._stopper.cancel_task) and cancel != self._cancel:
                cancel()
            await future
            raise
        if error:
            raise error
        return value

    def _receive(self) -> Any:
        self._stopper.cancel_task = self._cancel
        try:
            self._stopper.deliver_to_task()
            return self._inbox.get()
        except KeyboardInterrupt:
            self._cancel()
            raise
        finally:
            self._stopper.cancel_task = None

    def _start(self, awaitable: Awaitable[Any]) -> None:
        self._task = self._loop.create_task(self._carry(awaitable))

    async def _carry(self, awaitable: Awaitable[Any]) -> None:
        try:
            self._inbox.put((await awaitable, None))
        except BaseException as error:
            self._inbox.put((None, error))

    def _cancel(self) -> None:
        # Two hops, so that the task has taken its first step and can report being cancelled.
        self._loop.call_soon_threadsafe(self._loop.call_soon, self._cancel_task)

    def _cancel_task(self) -> None:
        if self._task and self._task.cancel():
            self._stopper.was_told = True

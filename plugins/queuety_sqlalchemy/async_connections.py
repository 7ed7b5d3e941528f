"""Lends the caller's async SQLAlchemy connection to synchronous code on another thread.

SQLAlchemy's `run_sync` would run that code on the loop, where encoding a large push, or a first
look at the schema through the driver's own connection, stalls every other task. Here only the
statements come back to the loop. The calling task awaits each itself, so none can outlive it.
"""

import asyncio
import functools
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from queuety_core import InvalidArgument, InvalidState

R = TypeVar("R")


async def lend(given: Any, start: Callable[[Any], Future[R]]) -> R:
    """Have `start` begin the work with a synchronous form of `given`, and return its value."""
    if not hasattr(given, "sync_connection"):
        given = await given.connection()  # It is a session.
    if given.sync_connection is None:
        raise InvalidArgument('connection is not open yet. Use it in "async with", or await it.')
    calls = _CallQueue()
    return await calls.serve(asyncio.wrap_future(start(_SyncProxy(given, calls))))


class _CallQueue:
    """Carries a thread's async calls to the task that is waiting for that thread."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._inbox: asyncio.Queue[Callable[[], Awaitable[Any]] | None] = asyncio.Queue()
        self._lock = threading.Lock()
        self._answer: Future[Any] = Future()
        self._closed = False

    def ask(self, call: Callable[[], Awaitable[Any]]) -> Any:
        with self._lock:
            if self._closed:
                raise _withdrawn()
            self._answer = answer = Future[Any]()
            self._loop.call_soon_threadsafe(self._inbox.put_nowait, call)
        return answer.result()

    async def serve(self, work: asyncio.Future[R]) -> R:
        work.add_done_callback(lambda _: self._inbox.put_nowait(None))
        try:
            while call := await self._inbox.get():
                try:
                    self._answer.set_result(await call())
                except Exception as error:
                    self._answer.set_exception(error)
            return await work
        finally:
            work.cancel()
            with self._lock:
                self._closed = True
                if not self._answer.done():
                    self._answer.set_exception(_withdrawn())


class _SyncProxy:
    """Passes for the `Connection` inside an `AsyncConnection`, so drivers need no async code."""

    def __init__(self, connection: Any, calls: _CallQueue) -> None:
        self._connection = connection
        self._calls = calls

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # pyright: ignore[reportIncompatibleMethodOverride]
        return type(self._connection.sync_connection)

    def __getattr__(self, name: str) -> Any:
        plain = getattr(self._connection.sync_connection, name)
        if not inspect.iscoroutinefunction(getattr(type(self._connection), name, None)):
            return plain
        method = getattr(self._connection, name)
        return lambda *args, **kwargs: self._calls.ask(functools.partial(method, *args, **kwargs))


def _withdrawn() -> InvalidState:
    return InvalidState("The call that lent this connection has ended, or was cancelled.")

"""Lets a thread use an async connection. The task that lent it awaits each call itself."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from queuety_core import InvalidState

R = TypeVar("R")


class CallQueue:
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


def _withdrawn() -> InvalidState:
    return InvalidState("The call that lent this connection has ended, or was cancelled.")

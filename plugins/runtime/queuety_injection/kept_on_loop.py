"""Holds an async provider open for a thread, in one task from its set-up to its clean-up."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from typing import Any

from queuety_core import CoroutineRunner, Stopper
from queuety_injection.blocking import adopt

_Ending = tuple[Any, BaseException | None]


class KeptOnLoop:
    """A context manager around an async one.

    If its task is cancelled, as when a test's loop ends, `on_lost` is called on a thread of its
    own, and must lead to `__exit__`.
    """

    _task: asyncio.Task[None] | None = None
    _leave: asyncio.Future[tuple[Any, ...]]

    def __init__(
        self,
        manager: AbstractAsyncContextManager[Any],
        stopper: Stopper,
        context: contextvars.Context | None,
        on_lost: Callable[[], None] | None,
    ) -> None:
        self._manager = manager
        self._stopper = stopper
        self._context = context
        self._on_lost = on_lost
        self._closed = Future[BaseException | None]()

    def __enter__(self) -> Any:
        context = contextvars.copy_context() if self._context is None else self._context
        value = CoroutineRunner(self._stopper).run(self._open(context))
        if self._context is None:
            adopt(context)
        return value

    def __exit__(self, *exception: Any) -> None:
        if self._task is None:
            return
        if not self._closed.done():
            loop = self._task.get_loop()
            loop.call_soon_threadsafe(self._leave.set_result, exception)
            if asyncio._get_running_loop() is loop:
                return  # Waiting here would keep the clean-up from running.
            if not loop.is_running():  # A test's loop stands still between its fixtures.
                loop.run_until_complete(self._task)
        if error := self._closed.result():
            raise error

    async def _open(self, context: contextvars.Context) -> Any:
        loop = asyncio.get_running_loop()
        opened: asyncio.Future[_Ending] = loop.create_future()
        self._leave = loop.create_future()
        self._task = loop.create_task(self._keep(opened), context=context)
        try:
            value, error = await asyncio.shield(opened)
        except asyncio.CancelledError:
            if not opened.done():
                self._task.cancel()
            raise
        if error:
            raise error
        return value

    async def _keep(self, opened: asyncio.Future[_Ending]) -> None:
        try:
            opened.set_result((await self._manager.__aenter__(), None))
        except BaseException as error:
            opened.set_result((None, error))
            self._closed.set_result(None)
            return
        try:
            exception = await self._wait()
            await self._manager.__aexit__(*exception)
        except BaseException as error:
            self._closed.set_result(error)
        else:
            self._closed.set_result(None)

    async def _wait(self) -> tuple[Any, ...]:
        while not self._leave.done():
            try:
                await asyncio.wait([self._leave])
            except asyncio.CancelledError as error:
                if self._context is None:
                    return type(error), error, error.__traceback__
                if on_lost := self._on_lost:
                    self._on_lost = None
                    threading.Thread(target=on_lost, name="queuety-provider", daemon=True).start()
        return self._leave.result()

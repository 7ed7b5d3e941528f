"""Calls a job's functions, and writes their records, from the event loop."""

import asyncio
import contextvars
import functools
import inspect
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from queuety_durable.replay import Replay

T = TypeVar("T")

_THREADS = 64
"""How many steps can wait to share a commit. The loop's own executor may have as few as five."""


@functools.cache
def _executor(pid: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS, "queuety-steps")


def on_thread(function: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
    bound = functools.partial(contextvars.copy_context().run, function, *arguments)
    return asyncio.get_running_loop().run_in_executor(_executor(os.getpid()), bound)


async def call(function: Callable[..., object], *arguments: object) -> Any:
    value = function(*arguments)
    return await value if inspect.isawaitable(value) else value


async def write_despite_cancel(write: Callable[[], T]) -> T:
    """Run a write in a thread, and see it through if cancelled: its effect has happened."""
    task = on_thread(write)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise


async def run_undos(replay: Replay) -> None:
    with replay.keeping_errors():
        for undo in replay.undos():
            if undo.function:
                with undo.performing():
                    await call(undo.function, undo.value)
            await write_despite_cancel(undo.store)

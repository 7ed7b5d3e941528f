"""Calls a job's functions, and writes their records, from the event loop."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from queuety_durable.replay import Replay

T = TypeVar("T")


async def call(function: Callable[..., object], *arguments: object) -> Any:
    value = function(*arguments)
    return await value if inspect.isawaitable(value) else value


async def write_despite_cancel(write: Callable[[], T]) -> T:
    """Run a write in a thread, and see it through if cancelled: its effect has happened."""
    task = asyncio.ensure_future(asyncio.to_thread(write))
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

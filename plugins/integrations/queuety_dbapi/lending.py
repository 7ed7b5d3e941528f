"""Lends a connection that belongs to an event loop to synchronous code on another thread."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from concurrent.futures import Future

Ask: TypeAlias = Callable[[Callable[[], Awaitable[Any]]], Any]
"""On the other thread, `ask(function)` has the lending task await `function()`, for its value."""


async def lend_connection(
    start: Callable[[Any], "Future[Any]"], stand_in: Callable[[Ask], Any]
) -> Any:
    """Do the work of `CallerConnection.lend`, with the synchronous form that `stand_in` makes."""
    import asyncio  # Slow to import, and every command loads this module.

    from queuety_dbapi.call_queue import CallQueue

    calls = CallQueue()
    return await calls.serve(asyncio.wrap_future(start(stand_in(calls.ask))))

"""Tells the kernel about bare DB-API connections, given as `connection=`."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from queuety_core import OpenTransaction, hookimpl
from queuety_dbapi.connection import DbapiConnection, vendor_of

if TYPE_CHECKING:
    from concurrent.futures import Future

__all__ = ["DbapiConnection", "lend_connection"]


async def lend_connection(
    start: Callable[[Any], "Future[Any]"],
    stand_in: Callable[[Callable[[Callable[[], Awaitable[Any]]], Any]], Any],
) -> Any:
    """Do the work of `queuety_lend_connection`, with the synchronous form that `stand_in` makes.

    `stand_in` is given `ask`. On the other thread, `ask(function)` has the calling task await
    `function()`, and returns its value.
    """
    import asyncio  # Slow to import, and every command loads this module.

    from queuety_dbapi.call_queue import CallQueue

    calls = CallQueue()
    return await calls.serve(asyncio.wrap_future(start(stand_in(calls.ask))))


@hookimpl
def queuety_lend_connection(
    connection: Any, start: Callable[[Any], "Future[Any]"]
) -> Awaitable[Any] | None:
    # A sqlite3 connection is lent too, since it refuses to be used by another thread.
    if not (DbapiConnection.is_async(connection) or vendor_of(connection) == "sqlite"):
        return None
    from queuety_dbapi.lent_connection import LentConnection

    return lend_connection(start, lambda ask: LentConnection(connection, ask))


@hookimpl
def queuety_open_transaction(connection: Any) -> OpenTransaction | None:
    found = DbapiConnection.of(connection)
    return found.open_transaction() if found else None

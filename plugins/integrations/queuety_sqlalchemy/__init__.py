"""Tells the kernel about SQLAlchemy's sessions and connections, given as `connection=`.

They are recognised by their methods, because importing SQLAlchemy would slow every command.
"""

import inspect
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from queuety_core import OpenTransaction, hookimpl

if TYPE_CHECKING:
    from concurrent.futures import Future

__all__: list[str] = []


@hookimpl
def queuety_lend_connection(
    connection: Any, start: Callable[[Any], "Future[Any]"]
) -> Awaitable[Any] | None:
    if not (hasattr(connection, "sync_connection") or _is_async_session(connection)):
        return None
    from queuety_sqlalchemy.async_connections import lend

    return lend(connection, start)


@hookimpl
def queuety_open_transaction(connection: Any) -> OpenTransaction | None:
    owner = connection() if callable(connection) else connection  # A scoped session is callable.
    if not hasattr(owner, "get_transaction") or not (transaction := owner.get_transaction()):
        return None
    return OpenTransaction(lambda: transaction.is_active, owner.rollback)


def _is_async_session(given: Any) -> bool:
    return inspect.iscoroutinefunction(getattr(given, "connection", None))

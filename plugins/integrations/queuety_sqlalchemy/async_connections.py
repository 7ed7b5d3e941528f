"""Lends the caller's async SQLAlchemy connection to synchronous code on another thread.

SQLAlchemy's `run_sync` would run that code on the loop, where encoding a large push, or a first
look at the schema through the driver's own connection, stalls every other task. Here only the
statements come back to the loop. The calling task awaits each itself, so none can outlive it.
"""

import functools
import inspect
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from queuety_core import InvalidArgument
from queuety_dbapi import lend_connection

R = TypeVar("R")


async def lend(given: Any, start: Callable[[Any], Future[R]]) -> R:
    """Have `start` begin the work with a synchronous form of `given`, and return its value."""
    if not hasattr(given, "sync_connection"):
        given = await given.connection()  # It is a session.
    if given.sync_connection is None:
        raise InvalidArgument('connection is not open yet. Use it in "async with", or await it.')
    value: R = await lend_connection(start, lambda ask: _SyncProxy(given, ask))
    return value


class _SyncProxy:
    """Passes for the `Connection` inside an `AsyncConnection`, so drivers need no async code."""

    def __init__(self, connection: Any, ask: Callable[..., Any]) -> None:
        self._connection = connection
        self._ask = ask

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # pyright: ignore[reportIncompatibleMethodOverride]
        return type(self._connection.sync_connection)

    def __getattr__(self, name: str) -> Any:
        plain = getattr(self._connection.sync_connection, name)
        if not inspect.iscoroutinefunction(getattr(type(self._connection), name, None)):
            return plain
        method = getattr(self._connection, name)
        return lambda *args, **kwargs: self._ask(functools.partial(method, *args, **kwargs))

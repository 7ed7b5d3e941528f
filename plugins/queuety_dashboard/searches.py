"""Lets a slow search go on in the background while its page says so and reloads."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")

_MOST = 2  # Each search holds a connection, and some must stay free for pages.
_KEPT_SECONDS = 5.0


class NotReady(Exception):
    """A slow query is still running in the background. Repeat the request to get its result."""


class BackgroundSearches:
    """The searches that are running, or have ended and wait to be collected."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[Hashable, Future[tuple[Any, float]]] = {}

    def result(self, key: Hashable, search: Callable[[], T], seconds: float) -> T:
        """Start or rejoin the search known as `key`. Raise `NotReady` if it is not done in time."""
        with self._lock:
            self._open = {k: found for k, found in self._open.items() if not _abandoned(found)}
            if key not in self._open and sum(not f.done() for f in self._open.values()) < _MOST:
                self._open[key] = Future()
                threading.Thread(target=_run, args=[search, self._open[key]], daemon=True).start()
            future = self._open.get(key)
        if future is None or not wait([future], seconds).done:
            raise NotReady
        with self._lock:
            self._open.pop(key, None)
        outcome, _ = future.result()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome  # type: ignore[no-any-return]

    def forget(self) -> None:
        with self._lock:
            self._open = {}


def _run(search: Callable[[], Any], future: Future[tuple[Any, float]]) -> None:
    try:
        outcome = search()
    except Exception as error:
        outcome = error
    future.set_result((outcome, time.monotonic()))


def _abandoned(future: Future[tuple[Any, float]]) -> bool:
    return future.done() and time.monotonic() - future.result()[1] > _KEPT_SECONDS

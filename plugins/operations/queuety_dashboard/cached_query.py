"""Caches a slow query, so that many open pages do not keep the database busy with it."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")

_REUSE_FACTOR = 9
"""A result is reused for this many times the query's duration: it runs a tenth of the time."""
_MAX_AGE = 60.0


class CachedQuery(Generic[T]):
    """Runs `read` in the background, one call at a time, and shares its result."""

    def __init__(self, read: Callable[[], T], clock: Callable[[], float] = time.monotonic) -> None:
        self.read = read
        self._clock = clock
        self._lock = threading.Lock()
        self._result: Future[T] | None = None
        self._running = self._expired = False
        self._good_until = self._read_at = -math.inf
        self._last: T | None = None

    def start(self) -> Future[T]:
        """Return the current result, and run the query again in the background if that is due."""
        with self._lock:
            due = self._expired or self._clock() >= self._good_until
            if self._result is None or (due and not self._running):
                self._result, self._running, self._expired = Future(), True, False
                threading.Thread(target=self._run, args=[self._result], daemon=True).start()
            return self._result

    def within(self, seconds: float) -> T | None:
        """Return the current result if it is ready in time, or else a recent one, or None."""
        try:
            return self.start().result(max(seconds, 0))
        except TimeoutError:
            return self._last if self._clock() - self._read_at < _MAX_AGE else None

    def expire(self) -> None:
        self._expired = True

    def _run(self, result: Future[T]) -> None:
        began = self._clock()
        try:
            value = self.read()
        except Exception as error:
            with self._lock:
                self._running, self._good_until = False, -math.inf
                result.set_exception(error)
        else:
            with self._lock:
                self._running, self._last, self._read_at = False, value, self._clock()
                self._good_until = self._read_at + _REUSE_FACTOR * (self._read_at - began)
                result.set_result(value)

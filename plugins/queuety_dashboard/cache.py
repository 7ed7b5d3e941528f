"""Shares one slow reading among all who ask, and keeps it from hogging the database."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")

_REST = 9
"""A reading is reused for this many times what it took, so it runs a tenth of the time at most."""
_TOO_OLD = 60.0


class Memo(Generic[T]):
    def __init__(self, read: Callable[[], T], clock: Callable[[], float] = time.monotonic) -> None:
        self.read = read
        self._clock = clock
        self._lock = threading.Lock()
        self._reading: Future[T] | None = None
        self._running = self._expired = False
        self._good_until = self._read_at = -math.inf
        self._last: T | None = None

    def start(self) -> Future[T]:
        """Return the current reading, and begin another in the background if one is due."""
        with self._lock:
            due = self._expired or self._clock() >= self._good_until
            if self._reading is None or (due and not self._running):
                self._reading, self._running, self._expired = Future(), True, False
                threading.Thread(target=self._run, args=[self._reading], daemon=True).start()
            return self._reading

    def within(self, seconds: float) -> T | None:
        """Return the current reading if it is ready in time, or else a recent one, or None."""
        try:
            return self.start().result(max(seconds, 0))
        except TimeoutError:
            return self._last if self._clock() - self._read_at < _TOO_OLD else None

    def expire(self) -> None:
        self._expired = True

    def _run(self, reading: Future[T]) -> None:
        began = self._clock()
        try:
            value = self.read()
        except Exception as error:
            with self._lock:
                self._running, self._good_until = False, -math.inf
                reading.set_exception(error)
        else:
            with self._lock:
                self._running, self._last, self._read_at = False, value, self._clock()
                self._good_until = self._read_at + _REST * (self._read_at - began)
                reading.set_result(value)

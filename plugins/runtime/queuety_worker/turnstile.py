"""Lets a runner's threads at its tickets one by one, and keeps back those that are not needed."""

import threading
import time
from collections.abc import Sized

_NAP_SECONDS = 0.001
_ANSWER_PATIENCE = 0.05


class Turnstile:
    """A lock. Whoever has entered must call `leave`.

    Jobs that never block gain nothing from a second thread, and passing the GIL to and fro would
    take longer than they do. So while tickets are being taken and no job is blocked, the next
    thread in line only looks in now and then.
    """

    def __init__(self, running: Sized) -> None:
        self._running = running
        """To a thread that has the GIL, any job that is running is one that does not need it."""
        self._lock, self._next_in_line = threading.Lock(), threading.Lock()
        self._was_passed = False
        self.askers: dict[int, float] = {}
        """Per serial of a job that is asking for the jobs behind it too, when it began to."""
        self.leave = self._lock.release

    def enter(self) -> None:
        if not self._lock.acquire(False):
            with self._next_in_line:
                while self._is_spare():
                    time.sleep(_NAP_SECONDS)
                self._lock.acquire()
        self._was_passed = True

    def _is_spare(self) -> bool:
        if running := len(self._running):
            # A job that started now would most likely only wait for the same answer.
            recent = time.monotonic() - _ANSWER_PATIENCE
            return running <= sum(began > recent for began in self.askers.copy().values())
        was_passed, self._was_passed = self._was_passed, False
        return was_passed

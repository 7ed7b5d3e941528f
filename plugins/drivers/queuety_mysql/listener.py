"""Notices new work by polling, since MySQL cannot notify a client."""

import math
import time
from collections.abc import Callable
from typing import Any

from queuety_core import Listener

COALESCE_SECONDS = 0.015
"""A process that has announced stays silent for this long, so listeners look once more after it."""

# A push needs no announcement, because it changes the newest ids. Their sum, unlike the highest,
# also shows a job that was committed after a later one.
_FINGERPRINT = (
    "SELECT SUM(id), (SELECT announcements FROM queuety_news) "
    "FROM (SELECT id FROM queuety_jobs ORDER BY id DESC LIMIT 100) AS newest"
)
ANNOUNCE = (
    "INSERT INTO queuety_news VALUES (1, 1) "
    "ON DUPLICATE KEY UPDATE announcements = announcements + 1"
)


class PollingListener(Listener):
    """Reads a fingerprint of the queue every `interval` seconds."""

    def __init__(self, execute: Callable[[str, tuple[()]], list[Any]], interval: float) -> None:
        self._execute = execute
        self._interval = interval
        self._seen: list[Any] | None = None
        self._poll_at = 0.0
        self._repeat_at = math.inf

    def wait(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while True:
            time.sleep(max(min(self._poll_at, deadline) - time.monotonic(), 0))
            if (now := time.monotonic()) >= self._poll_at and self._poll(now):
                return True
            if now >= deadline:
                return False

    def close(self) -> None:
        """It borrows the driver's connections, so has none to close."""

    def _poll(self, now: float) -> bool:
        before, self._seen = self._seen, None  # After an error, anything may have been missed.
        self._seen = self._execute(_FINGERPRINT, ())
        self._poll_at = now + self._interval
        if before and before[0][1] != self._seen[0][1]:
            self._repeat_at = time.monotonic() + COALESCE_SECONDS
        elif now >= self._repeat_at:
            self._repeat_at = math.inf
            return True
        return before != self._seen

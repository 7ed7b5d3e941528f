"""Says when the database's clock has gone back, since all that waits for a time waits longer."""

import logging
import math
import time

from queuety_core import Driver, Query

log = logging.getLogger("queuety")

_LEAST_STEP = 2.0


class Clock:
    """Reads the database's time, and compares its course with this host's monotonic clock."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._least_offset = -math.inf

    def now(self) -> float:
        before, now, after = time.monotonic(), self._driver.now(), time.monotonic()
        # A slow answer leaves the offset between two bounds, and must not pass for a step.
        _report(self._least_offset - (now - before))
        self._least_offset = now - after
        return now

    def look_back(self) -> None:
        """Notice a step that came before this worker: the newest job is then from the future."""
        for row in self._driver.select(Query(order="newest", limit=1), bodies=False):
            _report(row.created_at - self._driver.now())


def _report(step: float) -> None:
    if step > _LEAST_STEP:
        log.warning(
            "The database's clock went back by about %.0f s. Delays, retries, timers and the "
            "rescue of lost jobs keep the times that were set before, so they come that much "
            'later. "queuety run-now" starts a delayed job at once.',
            step,
        )

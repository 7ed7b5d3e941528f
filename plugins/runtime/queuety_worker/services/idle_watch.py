"""Notices threads that stand idle while jobs wait for them, and tells `health`."""

import logging
import math
import time
from collections.abc import Collection

from queuety_core import Driver
from queuety_engine import Loop, Outage
from queuety_worker.pulse import idle_pulse
from queuety_worker.served_queues import ServedQueues

log = logging.getLogger("queuety")

_LEAST_SECONDS = 5.0


class IdleWatch(Loop):
    """Asks the database only once the worker has been unable to use its threads for a lease."""

    def __init__(self, driver: Driver, outage: Outage, queues: ServedQueues, lease: float) -> None:
        super().__init__(outage, name="idle_watch")
        self._driver = driver
        self._queues = queues
        self._seconds = max(lease, _LEAST_SECONDS)
        self._pulse = idle_pulse(driver.location)
        self._since = math.inf
        self._held: Collection[str] = ()
        self._refused_writes, self._refused_at = 0, -math.inf
        self._is_failing = False

    def observe(self, since: float, held: Collection[str]) -> None:
        """Say since when threads cannot be used, and which queues' claimed jobs wait for them."""
        self._since, self._held = since, held

    def step(self) -> float:
        waiting: list[str] = []
        try:
            waiting = self._waiting_queues()
        finally:
            self._report(waiting)
        return 1.0

    def finish(self) -> None:
        self._pulse.stop()

    def _waiting_queues(self) -> list[str]:
        # A restart does not mend a database, and would lose the outcomes that wait for it.
        if self._refused_writes != self.outage.refused_writes:
            self._refused_writes, self._refused_at = self.outage.refused_writes, time.monotonic()
        if time.monotonic() - max(self._since, self._refused_at) < self._seconds:
            return []
        ready = set(self._driver.ready_queues()).intersection(self._queues.names)
        return sorted(ready.union(self._held))

    def _report(self, waiting: list[str]) -> None:
        if waiting and not self._is_failing:
            log.warning("Threads stand idle, although jobs wait in: %s", ", ".join(waiting))
        self._is_failing = bool(waiting)
        if waiting:
            self._pulse.beat(waiting)
        else:
            self._pulse.stop()

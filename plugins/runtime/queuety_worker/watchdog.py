"""Notices a supervisor's thread that is stuck, as on a connection that has stopped answering."""

import logging
import threading
import time
from collections.abc import Sequence

from queuety_engine import Loop
from queuety_worker.services.chores import Chores

log = logging.getLogger("queuety")

_LEAST_STUCK_SECONDS = 5.0
_CHORE_SECONDS = 600.0
_MOST_ABANDONED = 3
"""Each abandoned thread keeps a connection, and if three are stuck, a fourth would be too."""


class Watchdog:
    """Logs and names stuck services. A driver's calls may have no deadline, so this has its own.

    Leases cannot wait for a restart of the worker. So a heartbeat that is stuck goes on in a new
    thread, which gets another connection.
    """

    def __init__(self, services: Sequence[Loop], lease: float) -> None:
        self._services = services
        self._lease = lease
        self._abandoned: list[threading.Thread] = []
        self.stuck: list[str] = []

    def check(self) -> None:
        now, stuck = time.monotonic(), []
        for service in self._services:
            waited = now - service.busy_since
            if service.is_replaceable and waited > self._lease / 3:
                self._replace(service, waited)
            if waited > (service.patience or self._patience(service)):
                stuck.append(service.name)
                if service.name not in self.stuck:
                    log.warning(
                        "The worker's %s thread has been stuck for %.0f s.", service.name, waited
                    )
        for name in set(self.stuck).difference(stuck):
            log.warning("The worker's %s thread is going again.", name)
        self.stuck = stuck

    def _patience(self, service: Loop) -> float:
        seconds = max(3 * self._lease, _LEAST_STUCK_SECONDS)
        return max(seconds, _CHORE_SECONDS) if isinstance(service, Chores) else seconds

    def _replace(self, heartbeat: Loop, waited: float) -> None:
        self._abandoned = [thread for thread in self._abandoned if thread.is_alive()]
        if len(self._abandoned) < _MOST_ABANDONED:
            log.warning("The heartbeat has had no answer for %.1f s, and tries again.", waited)
            self._abandoned.append(heartbeat.replace_thread())

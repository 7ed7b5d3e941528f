"""Waits for the database to announce new jobs."""

from queuety_core import Listener
from queuety_engine import Loop, Outage
from queuety_worker.services.claimer import Claimer


class Notifier(Loop):
    """Tells the claimer when the driver hears of a push."""

    def __init__(self, listener: Listener, outage: Outage, claimer: Claimer) -> None:
        super().__init__(outage)
        self._listener = listener
        self._claimer = claimer
        claimer.watch.listener = listener

    def step(self) -> float:
        if self._listener.wait(0.25):
            self._claimer.hear()
        return 0

    def finish(self) -> None:
        self._listener.close()

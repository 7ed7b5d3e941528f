"""Runs plugins' long-running services, each on its own thread, and restarts those that end."""

import logging
import time
from collections.abc import Generator
from typing import TYPE_CHECKING

from queuety_core import QueuetyError, Service, one_line
from queuety_engine import Loop, Outage
from queuety_worker.pulse import failures_pulse

if TYPE_CHECKING:
    from queuety_core import Queuety

log = logging.getLogger("queuety")

_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 15.0


class PluginService(Loop):
    """Takes a plugin's generator from one `yield` to the next."""

    def __init__(self, spec: Service, outage: Outage) -> None:
        super().__init__(outage, name="_".join(one_line(spec.name).split()))
        self.patience = spec.patience
        self.is_failing = False
        self._run_anew = spec.run
        self._steps: Generator[float | None, None, None] | None = None
        self._started_at = self._pause = 0.0

    def step(self) -> float:
        try:
            if self._steps is None:
                self._started_at = time.monotonic()
                self._steps = self._run_anew()
            pause = next(self._steps)
        except BaseException as error:
            self._steps = None
            return self._pause_after(error)
        if self.is_failing:
            self.is_failing = False
            log.warning('The service "%s" is running again.', self.name)
        return pause or 0

    def finish(self) -> None:
        try:
            if self._steps is not None:
                self._steps.close()
        except BaseException:
            log.exception('The service "%s" failed as it stopped.', self.name)

    def _pause_after(self, error: BaseException) -> float:
        self.is_failing = True
        if time.monotonic() - self._started_at > 4 * _LONGEST_PAUSE:
            self._pause = 0
        self._pause = min(2 * self._pause or _FIRST_PAUSE, _LONGEST_PAUSE)
        news = f'The service "{self.name}" starts again in {self._pause:g} s.'
        if isinstance(error, StopIteration):
            log.warning("%s It had ended.", news)
        elif isinstance(error, QueuetyError):
            log.warning("%s %s", news, one_line(str(error)))
        else:
            log.error("%s It had failed.", news, exc_info=error)
        return self._pause


class PluginServices(list[PluginService]):
    """All of a worker's. Those that keep failing are named in a pulse of their own, for `health`.

    They do not make the worker unhealthy: a restart would not bring back a server that they need.
    """

    def __init__(self, app: "Queuety", outage: Outage, *, burst: bool) -> None:
        offers = [] if burst else app.plugins.hook.queuety_services(app=app)
        super().__init__(PluginService(spec, outage) for offer in offers for spec in offer)
        self.pulse = failures_pulse(app.driver.location)

    def beat(self) -> None:
        if self:
            self.pulse.beat([service.name for service in self if service.is_failing])

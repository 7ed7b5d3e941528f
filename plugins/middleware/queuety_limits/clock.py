"""Notices that the database's clock was set back, which puts off every limit's timer as far."""

import logging
import math
import time

from queuety_core import Queuety
from queuety_limits.keeper import Limits
from queuety_limits.keys import LIMIT
from queuety_limits.stored import StoredLimit

log = logging.getLogger("queuety")

_PAGE = 500
_LEAST_STEP = 1.0


class ClockWatch:
    """A chore. It looks at the limits when the worker starts, and after each step."""

    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._least_offset = math.inf

    def run(self) -> None:
        before, now, after = time.monotonic(), self._app.now(), time.monotonic()
        # A slow answer leaves the offset between two bounds, and must not pass for a step.
        if now - before < self._least_offset - _LEAST_STEP:
            self._reset_timers()
        self._least_offset = now - after

    def _reset_timers(self) -> None:
        after = ""
        while cells := self._app.driver.scan_cells(LIMIT, after=after, limit=_PAGE):
            now, after = self._app.now(), cells[-1].key
            steps = {cell.key: StoredLimit.parse(cell.value).step_back(now) for cell in cells}
            if keys := [key for key, step in steps.items() if step]:
                self._lock_and_save(keys)
                log.warning(
                    "The database's clock went back by about %.0f s. Rate limits and locks go on "
                    "from where they were.",
                    max(steps.values()),
                )

    def _lock_and_save(self, keys: list[str]) -> None:
        self._app.transact(lambda tx: tx.part(Limits).states(keys), detached=True)

"""What schedules do when the database's clock goes back."""

import logging
from collections.abc import Callable

log = logging.getLogger("queuety")

CORRECTION = 3 * 3600.0
"""After a shorter step, schedules wait, so as to repeat no tick. A longer one means that the clock
was wrong, and waiting could take years. cron draws the same line."""

_LEAST_STEP = 2.0


class StepWatch:
    """Remembers the last time that a scheduler saw, to tell when the clock is behind it."""

    def __init__(self, whose: str) -> None:
        self._whose = whose
        self.seen = 0.0

    def check(self, now: float, correct: Callable[[], None]) -> None:
        """Log a step back since the last call, and call `correct` after a long one."""
        step, fate = self.seen - now, "repeat no tick, so they may push nothing for that long"
        if step > CORRECTION:
            correct()
            fate = "start again from the new time, and may repeat ticks"
        if step > _LEAST_STEP:
            log.warning("The database's clock went back by %.0f s. %s %s.", step, self._whose, fate)
        self.seen = now

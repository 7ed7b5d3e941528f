"""Keeps transactions from deadlocking over lines that wait for several limits.

Such a line's other limits are known only once one of them is locked, too late to lock them in
order. So while a process meets such lines, its transactions first lock one cell that all share.
"""

import math
import time
from collections.abc import Iterable

from queuety_core import Queuety
from queuety_limits.keys import FIRST_LOCK, limits_of

_MEMORY_SECONDS = 60.0


class LockOrder:
    """A part of the app."""

    def __init__(self, app: Queuety) -> None:
        self._needed_until = -math.inf

    def note(self, wait_keys: Iterable[str | None]) -> None:
        if any(len(limits_of(key)) > 1 for key in wait_keys):
            self._needed_until = time.monotonic() + _MEMORY_SECONDS

    @property
    def first(self) -> list[str]:
        """The keys to lock with any limit's."""
        return [FIRST_LOCK] if self._needed_until > time.monotonic() else []

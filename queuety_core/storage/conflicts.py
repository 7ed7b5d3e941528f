"""Repeats a transaction that has lost to another."""

import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

from queuety_core.base.errors import Conflict

log = logging.getLogger("queuety")

T = TypeVar("T")

_PATIENCE = 60.0
_QUIET_SECONDS = 5.0
_LONGEST_PAUSE = 1.0


def past_conflicts(once: Callable[[], T]) -> T:
    """Call `once` until it raises no `Conflict`, for about a minute.

    A transaction gives way instead of waiting long for a lock, since others would wait behind it.
    So it does its waiting here, where it holds up nobody.
    """
    began, tries, has_logged = time.monotonic(), 0, False
    while True:
        try:
            return once()
        except Conflict as error:
            tries, waited = tries + 1, time.monotonic() - began
            if waited > _PATIENCE:
                raise
            if waited > _QUIET_SECONDS and not has_logged:
                has_logged = True
                log.warning("Still trying after %.0f s: %s", waited, error)
            time.sleep(random.uniform(0, min(0.01 * tries**2, _LONGEST_PAUSE)))

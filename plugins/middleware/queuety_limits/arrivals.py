"""Remembers which woken jobs have come for the room that was kept for them."""

import threading

from queuety_core import ClaimKey, Queuety

_MOST_REMEMBERED = 10_000
"""To forget one wakes one job too many at worst, which then waits again."""


class Arrivals:
    """A run that never asks its limit, as after a deploy that removed it, must give the room back.

    A run's requests and its outcome are stored by one process, so this need not be in the database.
    """

    def __init__(self, app: Queuety) -> None:
        self._came: dict[tuple[ClaimKey, str], None] = {}
        self._lock = threading.Lock()

    def note(self, claim: ClaimKey, key: str) -> None:
        with self._lock:
            self._came[claim, key] = None
            if len(self._came) > _MOST_REMEMBERED:
                self._came = dict.fromkeys([*self._came][_MOST_REMEMBERED // 2 :])

    def has_come(self, claim: ClaimKey, key: str) -> bool:
        return (claim, key) in self._came

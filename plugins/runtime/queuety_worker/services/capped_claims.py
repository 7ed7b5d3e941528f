"""Counts a worker's claims on queues that have caps."""

import math
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from queuety_core import Caps, Claim

_FULL_SECONDS = 1.0
"""How long a cap is taken to stay full, after a claim that got fewer jobs than it asked for."""


class CappedClaims:
    """A claimed job fills a slot of its cap even before it starts. So a worker holds no more of
    these than it has threads, and tells the others of each slot that it frees and does not refill.
    """

    def __init__(self, caps: Mapping[str, Caps], threads: int) -> None:
        self.caps = caps
        self.threads = threads
        self._held: set[tuple[int, int]] = set()
        self.bundled: Collection[str] = ()
        """The names of the jobs that run in bundles, and so need no thread each."""
        self._freed: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._full_until = -math.inf

    def room_for(self, idle_threads: int) -> int:
        """Return how many more jobs to ask for.

        A thread is idle before its last outcome is stored. Under a full cap, a claim for it would
        get nothing, and would only delay the commit that frees the slot.
        """
        room = self.threads - len(self._held)
        return room if time.monotonic() < self._full_until else max(room, idle_threads)

    def add(self, queue: str, claims: Sequence[Claim], *, asked: int) -> None:
        if len(claims) < asked:
            self._full_until = time.monotonic() + _FULL_SECONDS
        with self._lock:
            self._held.update(claim[:2] for claim in claims if claim.name not in self.bundled)
            self._freed -= Counter({queue: len(claims)})

    def remove(self, claims: Iterable[Claim]) -> None:
        ended = [claim for claim in claims if claim.queue in self.caps]
        with self._lock:
            self._held.difference_update(claim[:2] for claim in ended)
            self._freed.update(claim.queue for claim in ended)

    def take_freed(self, exhausted: Collection[str] = ()) -> list[str]:
        """Return the queues with slots that came free since the last call, for others to fill."""
        with self._lock:
            freed, self._freed = self._freed, Counter()
        return [queue for queue in freed if queue not in exhausted]

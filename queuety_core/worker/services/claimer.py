"""Claims as many jobs as the runners want, as soon as there are any."""

import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from queuety_core.model.rows import Claim, ClaimKey
from queuety_core.storage import maintenance
from queuety_core.storage.database import Database
from queuety_core.worker.services.service import Outage, Service

if TYPE_CHECKING:
    from queuety_core.config.settings import WorkerSettings

_LOOK_AHEAD_SECONDS = 0.02
_HEAD_START_SECONDS = 0.005
"""A job just claimed gets this long to reach its runner before the look ahead takes the CPU."""
_LEAST_TIMER_SECONDS = 0.005


class Claimer(Service):
    """Claims jobs up to the number that the main thread allows, and runs the timers."""

    def __init__(
        self,
        database: Database,
        settings: "WorkerSettings",
        outage: Outage,
        worker_id: str,
        held: set[ClaimKey],
        deliver: Callable[[Sequence[Claim], float], None],
    ) -> None:
        super().__init__(outage)
        self._database = database
        self._settings = settings
        self._worker_id = worker_id
        self._held = held
        self._deliver = deliver
        self._queues = deque(dict.fromkeys(self._settings.queues))
        self._empty: set[str] = set()
        self._claimed = self._allowed = 0
        self._has_news = True
        self._poll_at = self._timers_at = self._looked_at = self._searched_at = 0.0
        self._look_at = math.inf
        """When to ask what falls due next; never, while the last answer holds."""
        self._is_behind = False
        self.known_names: Collection[str] = ()
        self.exhausted_at = -math.inf
        """When a search last began that found nothing to run."""

    def allow(self, total: int) -> None:
        """Set how many jobs may be claimed in all, since the worker started.

        A request for "n more" could cross with a claim under way, and be served twice.
        """
        more, self._allowed = total > max(self._allowed, self._claimed), total
        if more and len(self._empty) < len(self._queues):
            self.wake()

    def tell(self) -> None:
        """Say that something changed in the database."""
        self._has_news = True
        self.wake()

    def step(self) -> float:
        began = time.monotonic()
        if not self.known_names and not self._allowed:
            return _LOOK_AHEAD_SECONDS  # No runner is ready yet.
        polling, timers_due = began >= self._poll_at, began >= self._timers_at
        if self._has_news or polling or timers_due:
            self._has_news, self._searched_at = False, began
            self._empty.clear()
            soonest = max(self._looked_at + _LOOK_AHEAD_SECONDS, began + _HEAD_START_SECONDS)
            self._look_at = min(self._look_at, soonest)
        if polling:
            maintenance.wake_known(self._database, self.known_names)
            self._poll_at = began + self._settings.poll_interval
        if timers_due:
            maintenance.run_timers(self._database)
            self._timers_at = math.inf
        self._claim()
        if began >= self._look_at:
            self._look_ahead()
        is_current = self._look_at == math.inf and not self._is_behind
        if is_current and len(self._empty) == len(self._queues):
            self.exhausted_at = self._searched_at
            self._deliver((), math.inf)
        return min(self._poll_at, self._timers_at, self._look_at) - time.monotonic()

    def _look_ahead(self) -> None:
        due = self._database.driver.next_due()
        self._looked_at, self._look_at = time.monotonic(), math.inf
        wait = math.inf if due is None else max(due, _LEAST_TIMER_SECONDS)
        self._timers_at, self._is_behind = self._looked_at + wait, due is not None and due <= 0

    def _claim(self) -> None:
        """Serve the queues in turn with equal shares, or in strict order."""
        settings = self._settings
        while (wanted := self._allowed - self._claimed) > 0 and not self._stopped.is_set():
            live = [queue for queue in self._queues if queue not in self._empty]
            if not live:
                return
            queue = live[0]
            limit = wanted if settings.strict_order else math.ceil(wanted / len(live))
            token, lapses_at = secrets.randbits(62), time.monotonic() + settings.lease
            claims = self._database.driver.claim(
                queue, limit, token, self._worker_id, settings.lease
            )
            if not settings.strict_order:
                self._queues.rotate(-1 - self._queues.index(queue))
            if len(claims) < limit:
                self._empty.add(queue)
            if claims:
                self._held.update(ClaimKey.of_all(claims))
                self._claimed += len(claims)
                self._deliver(claims, lapses_at)
                if self._has_news or time.monotonic() >= min(self._poll_at, self._timers_at):
                    self.wake()  # A busy queue must not hide news of the others, or timers.
                    return

"""Runs periodic work: the pruning of old jobs, and what plugins ask for."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from queuety_core.base.errors import DatabaseTimeout, DatabaseUnavailable
from queuety_core.model.extensions import Chore
from queuety_core.storage import maintenance
from queuety_core.storage.database import Database
from queuety_core.storage.sweeps import new_sweeps
from queuety_core.storage.timers import Timers
from queuety_worker.services.service import MOST_BACKOFF, Outage, Service

if TYPE_CHECKING:
    from queuety_core.app.queuety import Queuety

log = logging.getLogger("queuety")

# Well above the fixed cost of a batch. A busy PostgreSQL may take 0.1 s to step over the index
# entries of jobs already pruned, and a smaller batch would not shorten that.
_PRUNE_SECONDS = 0.3
_MOST_REST = 0.1  # A writer that waits for SQLite's lock tries again at least this often.


class _Pruner:
    """Sizes each batch to take a moment: small ones fall behind, and large ones hold locks."""

    def __init__(self, database: Database, retention: float) -> None:
        self._database = database
        self._retention = retention
        self._size = maintenance.BATCH
        self._behind = False
        self._sweeps = new_sweeps(retention)

    def run(self) -> float | None:
        began = time.monotonic()
        try:
            self._behind = maintenance.prune(
                self._database,
                self._retention,
                self._size,
                look_first=not self._behind,
                sweeps=self._sweeps,
            )
        except DatabaseTimeout:
            self._size = max(self._size // 2, 1)
            raise
        finally:
            took = time.monotonic() - began
            if took > 2 * _PRUNE_SECONDS and self._size > maintenance.BATCH // 4:
                self._size = max(self._size // 2, maintenance.BATCH // 4)
        if self._behind and took < _PRUNE_SECONDS:
            self._size = min(self._size * 2, maintenance.BATCH * 8)
        return min(took / 2, _MOST_REST) if self._behind else None


def chores_of(app: "Queuety") -> list[Chore]:
    asked = [chore for chores in app.plugins.hook.queuety_chores(app=app) for chore in chores]
    every = min(max(app.settings.retention / 10, 0.1), 30)
    return [*asked, Chore("prune", every, _Pruner(app._database, app.settings.retention).run)]


class Chores(Service):
    """Runs each chore when it is due, and the handlers of plugins' timers, one at a time."""

    def __init__(
        self, chores: list[Chore], timers: Timers, outage: Outage, on_caught_up: Callable[[], None]
    ) -> None:
        super().__init__(outage)
        self._chores = chores
        self._due = [0.0] * len(self._chores)
        self._timers = timers
        self._expired: deque[Mapping[str, Any]] = deque()
        self._on_caught_up = on_caught_up
        self._has_run = False

    @property
    def is_caught_up(self) -> bool:
        """Whether each chore has run once, and no timer waits for its handler."""
        return self._has_run and not self._expired

    def add_timers(self, cells: Mapping[str, Any]) -> None:
        self._expired.append(cells)
        self.wake()

    def step(self) -> float:
        for index, chore in enumerate(self._chores):
            if self._due[index] <= time.monotonic():
                pause = self._run_one(chore)
                self._due[index] = time.monotonic() + pause
        if not self._has_run:
            self._on_caught_up()
            self._has_run = True
        if self._expired:
            try:
                self._timers.fire(self._expired[0])
            finally:  # If it failed, its cells expire again.
                self._on_caught_up()
                self._expired.popleft()
        return 0 if self._expired else min(self._due) - time.monotonic()

    def _run_one(self, chore: Chore) -> float:
        try:
            pause = chore.run()
        except DatabaseUnavailable as error:
            self.outage.failed(error)
            return MOST_BACKOFF
        except BaseException:
            log.exception('The chore "%s" failed.', chore.name)
            return chore.every
        return chore.every if pause is None else pause

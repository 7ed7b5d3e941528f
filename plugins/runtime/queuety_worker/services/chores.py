"""Runs periodic work: the pruning of old jobs, and what plugins ask for."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import Chore, DatabaseTimeout, DatabaseUnavailable
from queuety_engine import Engine, Loop

if TYPE_CHECKING:
    from queuety_core import Queuety

log = logging.getLogger("queuety")

# Well above the fixed cost of a batch. A busy PostgreSQL may take 0.1 s to step over the index
# entries of jobs already pruned, and a smaller batch would not shorten that.
_PRUNE_SECONDS = 0.3
_PRUNE_BATCH = 1000
_OUTAGE_PAUSE = 1.0
_MOST_REST = 0.1  # A writer that waits for SQLite's lock tries again at least this often.


class _Pruner:
    """Sizes each batch to take a moment: small ones fall behind, and large ones hold locks."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._size = _PRUNE_BATCH
        self._behind = False

    def run(self) -> float | None:
        began = time.monotonic()
        try:
            self._behind = self._engine.prune(self._size, look_first=not self._behind)
        except DatabaseTimeout:
            self._size = max(self._size // 2, 1)
            raise
        finally:
            took = time.monotonic() - began
            if took > 2 * _PRUNE_SECONDS and self._size > _PRUNE_BATCH // 4:
                self._size = max(self._size // 2, _PRUNE_BATCH // 4)
        if self._behind and took < _PRUNE_SECONDS:
            self._size = min(self._size * 2, _PRUNE_BATCH * 8)
        return min(took / 2, _MOST_REST) if self._behind else None


def chores_of(app: "Queuety", engine: Engine) -> list[Chore]:
    asked = [chore for chores in app.plugins.hook.queuety_chores(app=app) for chore in chores]
    every = min(max(app.settings.retention / 10, 0.1), 30)
    return [*asked, Chore("prune", every, _Pruner(engine).run)]


class Chores(Loop):
    """Runs each chore when it is due, and the handlers of plugins' timers, one at a time."""

    def __init__(
        self, chores: list[Chore], engine: Engine, on_caught_up: Callable[[], None]
    ) -> None:
        super().__init__(engine.outage)
        self._chores = chores
        self._due = [0.0] * len(self._chores)
        self._expired: deque[Callable[[], None]] = deque()
        self._on_caught_up = on_caught_up
        self._has_run = False

    @property
    def is_caught_up(self) -> bool:
        """Whether each chore has run once, and no timer waits for its handler."""
        return self._has_run and not self._expired

    def add_timers(self, run: Callable[[], None]) -> None:
        self._expired.append(run)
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
                self._expired[0]()
            finally:  # If it failed, its cells expire again.
                self._on_caught_up()
                self._expired.popleft()
        return 0 if self._expired else min(self._due) - time.monotonic()

    def _run_one(self, chore: Chore) -> float:
        try:
            pause = chore.run()
        except DatabaseUnavailable as error:
            self.outage.failed(error)
            return _OUTAGE_PAUSE
        except BaseException:
            log.exception('The chore "%s" failed.', chore.name)
            return chore.every
        return chore.every if pause is None else pause

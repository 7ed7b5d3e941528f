"""Starts an inline engine's threads only if its job lasts. They cost more than a quick job does."""

import threading

from queuety_engine import Engine
from queuety_rounds import Rounds

_TICK_SECONDS = 0.01


class _LateStarts(Rounds[Engine]):
    """Starts an engine within two ticks, unless it is discarded first."""

    _seen = frozenset[Engine]()

    def pause(self) -> None:
        threading.Event().wait(_TICK_SECONDS)  # The user's tests may have replaced `time.sleep`.

    def serve(self, items: list[Engine]) -> None:
        for engine in self._seen.intersection(items):
            with self.lock:  # So its owner does not stop it while it starts.
                if self.discard(engine):
                    engine.start()
        self._seen = frozenset(items)


late_starts = _LateStarts("queuety-start", idle_rounds=1)

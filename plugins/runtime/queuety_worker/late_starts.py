"""Starts an inline engine's threads only if its job lasts. They cost more than a quick job does."""

import os
import threading

from queuety_engine import Engine

_TICK_SECONDS = 0.01


class _LateStarts:
    """One thread serves the process, and ends after a tick in which nothing ran."""

    def __init__(self) -> None:
        self.forget_all()

    def forget_all(self) -> None:
        self._lock = threading.Lock()
        self._has_seen_a_tick: dict[Engine, bool] = {}
        self._is_in_use = False
        self._thread: threading.Thread | None = None

    def add(self, engine: Engine) -> None:
        """Have the engine started within two ticks, unless it is discarded first."""
        with self._lock:
            self._has_seen_a_tick[engine], self._is_in_use = False, True
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name="queuety-start", daemon=True)
                self._thread.start()

    def discard(self, engine: Engine) -> None:
        with self._lock:
            self._has_seen_a_tick.pop(engine, None)

    def _run(self) -> None:
        never = threading.Event()  # The user's tests may have replaced `time.sleep`.
        while not never.wait(_TICK_SECONDS):
            with self._lock:
                if not self._is_in_use:
                    self._thread = None
                    return
                for engine, is_due in [*self._has_seen_a_tick.items()]:
                    if is_due:
                        del self._has_seen_a_tick[engine]
                        engine.start()
                self._has_seen_a_tick = dict.fromkeys(self._has_seen_a_tick, True)
                self._is_in_use = bool(self._has_seen_a_tick)


late_starts = _LateStarts()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=late_starts.forget_all)

"""One thread that looks for the endings that a process waits for, with one read for them all."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from queuety_core import Queuety

Unended = Callable[[Queuety, list[Any]], Iterable[Hashable]]
"""Gives those of the ids whose job, or flow, exists and has not ended."""

_SHARE_OF_WAIT = 0.1
"""The pause between looks, as a share of the time since the newest wait began."""
_LONGEST_PAUSE = 0.1
_LEAST_PAUSE = 0.002
_PAUSE_FOR_EACH = 0.00003
"""A look at many ids takes longer, and must not keep the database or this process busy."""

_lock = threading.Lock()
_watches: dict[tuple[Queuety, Unended], "_Watch"] = {}


@contextlib.contextmanager
def watching(
    app: Queuety, unended: Unended, id: Hashable, began: float, ring: Callable[[], object]
) -> Iterator[None]:
    """Have `ring` called, on another thread, once the waiter should look for itself."""
    with _lock:
        if (watch := _watches.get((app, unended))) is None:
            watch = _watches[app, unended] = _Watch(app, unended)
        watch.bells[ring] = id
        watch.newest = max(watch.newest, began)
    try:
        watch.has_newcomer.set()
        yield
    finally:
        with _lock:
            watch.bells.pop(ring, None)


class _Watch:
    """Lasts while anybody waits."""

    def __init__(self, app: Queuety, unended: Unended) -> None:
        self.bells: dict[Callable[[], object], Hashable] = {}
        self.newest = -float("inf")
        self.has_newcomer = threading.Event()
        self._app, self._unended = app, unended
        threading.Thread(target=self._run, name="queuety-waits", daemon=True).start()

    def _run(self) -> None:
        while True:
            time.sleep(least := _LEAST_PAUSE + _PAUSE_FOR_EACH * len(self.bells))
            with _lock:
                self.has_newcomer.clear()
                pause = min((time.monotonic() - self.newest) * _SHARE_OF_WAIT, _LONGEST_PAUSE)
            self.has_newcomer.wait(pause - least)
            with _lock:
                if not (bells := self.bells.copy()):
                    del _watches[self._app, self._unended]
                    return
            self._look(bells)

    def _look(self, bells: dict[Callable[[], object], Hashable]) -> None:
        try:
            unended = {*self._unended(self._app, [*{*bells.values()}])}
        except Exception:  # Each waiter then looks, and gets an error of its own.
            unended = set()
        with _lock:
            rings = [ring for ring, id in bells.items() if id not in unended]
            for ring in rings:
                self.bells.pop(ring, None)
        for ring in rings:
            with contextlib.suppress(RuntimeError):  # Its event loop has been closed.
                ring()


def _forget_threads() -> None:
    global _lock
    _lock = threading.Lock()
    _watches.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)

"""One thread that looks for the endings that a process waits for, with one read for them all."""

import contextlib
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from queuety_core import Queuety
from queuety_rounds import Rounds

Unended = Callable[[Queuety, list[Any]], Iterable[Hashable]]
"""Gives those of the ids whose job, or flow, exists and has not ended."""

_SHARE_OF_WAIT = 0.1
"""The pause between looks, as a share of the time since the newest wait began."""
_LONGEST_PAUSE = 0.1
_LEAST_PAUSE = 0.002
_PAUSE_FOR_EACH = 0.00003
"""A look at many ids takes longer, and must not keep the database or this process busy."""


class _Bell(NamedTuple):
    id: Hashable
    ring: Callable[[], object]


@contextlib.contextmanager
def watching(
    app: Queuety, unended: Unended, id: Hashable, began: float, ring: Callable[[], object]
) -> Iterator[None]:
    """Have `ring` called, on another thread, once the waiter should look for itself."""
    watches, bell = app.part(_watches), _Bell(id, ring)
    watch = watches.get(unended) or watches.setdefault(unended, _Watch(app, unended))
    try:
        with watch.lock:
            watch.add(bell)
            watch.newest = max(watch.newest, began)
        yield
    finally:
        watch.discard(bell)


def _watches(app: Queuety) -> dict[Unended, "_Watch"]:
    return {}


class _Watch(Rounds[_Bell]):
    def __init__(self, app: Queuety, unended: Unended) -> None:
        super().__init__("queuety-waits")
        self.newest = -float("inf")
        self._app, self._unended = app, unended

    def pause(self) -> None:
        time.sleep(least := _LEAST_PAUSE + _PAUSE_FOR_EACH * self.count)
        with self.lock:
            self.has_new_item.clear()
            pause = min((time.monotonic() - self.newest) * _SHARE_OF_WAIT, _LONGEST_PAUSE)
        self.has_new_item.wait(pause - least)

    def serve(self, items: list[_Bell]) -> None:
        try:
            unended = {*self._unended(self._app, [*{bell.id for bell in items}])}
        except Exception:  # Each waiter then looks, and gets an error of its own.
            unended = set()
        for bell in items:
            if bell.id not in unended and self.discard(bell):
                with contextlib.suppress(RuntimeError):  # Its event loop has been closed.
                    bell.ring()

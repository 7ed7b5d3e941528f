"""Lets a slow search go on in the background while its page shows the progress and reloads."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from queuety_dashboard.matches import Matches

T = TypeVar("T")

_MOST = 2  # Each search holds a connection, and some must stay free for pages.
_KEPT_SECONDS = 5.0
_UNWATCHED_SECONDS = 3.0  # An open page asks again after one second.


@dataclass
class SearchProgress:
    """What a running search has found so far. `fraction` is None if it cannot tell how far."""

    ids: list[int] = field(default_factory=list)
    fraction: float | None = None
    is_wanted: bool = True

    def collect(self, matches: Matches, most: int) -> list[int]:
        """Return the ids of the newest matches, and keep note of them as they are found."""
        if not matches.is_scan:
            return matches.ids(most)
        self.ids, self.fraction = [], 0.0
        for step in matches.steps():
            if not self.is_wanted:
                raise NotReady
            self.ids += [row.id for row in step.rows]
            self.fraction = step.progress
            if len(self.ids) >= most:
                break
        return self.ids[:most]


class NotReady(Exception):
    """A slow query is still running in the background. Repeat the request to get its result."""

    def __init__(self, progress: SearchProgress | None = None) -> None:
        self.progress = progress or SearchProgress()


@dataclass
class _Task:
    """One search, which runs in a thread of its own."""

    result: Future[Any] = field(default_factory=Future)
    progress: SearchProgress = field(default_factory=SearchProgress)
    ended_at: float | None = None
    asked_at: float = 0

    def run(self, search: Callable[[SearchProgress], Any]) -> None:
        try:
            self.result.set_result(search(self.progress))
        except Exception as error:
            self.result.set_exception(error)
        self.ended_at = time.monotonic()

    @property
    def is_abandoned(self) -> bool:
        return self.ended_at is not None and time.monotonic() - self.ended_at > _KEPT_SECONDS


class BackgroundSearches:
    """The searches that are running, or have ended and wait to be collected."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[Hashable, _Task] = {}

    def result(self, key: Hashable, search: Callable[[SearchProgress], T], seconds: float) -> T:
        """Start or rejoin the search known as `key`. Raise `NotReady` if it is not done in time."""
        with self._lock:
            self._open = {k: task for k, task in self._open.items() if not task.is_abandoned}
            if key not in self._open and self._make_room():
                self._open[key] = _Task()
                threading.Thread(target=self._open[key].run, args=[search], daemon=True).start()
            if task := self._open.get(key):
                task.asked_at = time.monotonic()
        if task is None or not wait([task.result], seconds).done:
            raise NotReady(task.progress if task else None)
        with self._lock:
            self._open.pop(key, None)
        found: T = task.result.result()
        return found

    def forget(self) -> None:
        """Drop the results that a change may have made untrue.

        A running search goes on, or a steady stream of pushes would keep any from ending.
        """
        with self._lock:
            self._open = {k: task for k, task in self._open.items() if not task.result.done()}

    def _make_room(self) -> bool:
        """Return whether a search may start. One whose page was left must not keep it waiting."""
        running = {key: task for key, task in self._open.items() if not task.result.done()}
        if len(running) < _MOST:
            return True
        key, task = min(running.items(), key=lambda pair: pair[1].asked_at)
        # A search without progress is a single statement, which cannot be stopped.
        if task.progress.fraction is None or time.monotonic() - task.asked_at < _UNWATCHED_SECONDS:
            return False
        task.progress.is_wanted = False
        del self._open[key]
        return True

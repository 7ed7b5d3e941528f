"""A thread that looks after whatever waits, and lasts only while something does."""

import abc
import os
import threading
import weakref
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

__all__ = ["Rounds"]

T = TypeVar("T", bound=Hashable)


class Rounds(abc.ABC, Generic[T]):
    """The thread calls `pause` and `serve` in turn, and outlasts `idle_rounds` with no item."""

    _thread: threading.Thread | None

    def __init__(self, name: str, *, idle_rounds: int = 0) -> None:
        self._name, self._idle_rounds = name, idle_rounds
        self._reset()
        _all.add(self)

    @abc.abstractmethod
    def pause(self) -> None:
        """Wait until the next round is due."""

    @abc.abstractmethod
    def serve(self, items: list[T]) -> None:
        """Do one round. Each item is in the next one too, unless it is discarded."""

    @property
    def count(self) -> int:
        return len(self._items)

    def add(self, item: T) -> None:
        with self.lock:
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name=self._name, daemon=True)
                self._thread.start()
            self._items[item], self._idle = True, 0
            self.has_new_item.set()

    def discard(self, item: T) -> bool:
        """Return whether it was there."""
        with self.lock:
            return self._items.pop(item, False)

    def _run(self) -> None:
        while self._thread is threading.current_thread():
            self.pause()
            with self.lock:
                items = [*self._items]
                self._idle = 0 if items else self._idle + 1
                if self._idle > self._idle_rounds:
                    self._thread = None
                    return
            self.serve(items)

    def _reset(self) -> None:
        self.lock = threading.RLock()
        """While it is held, no other thread adds or discards."""
        self.has_new_item = threading.Event()
        """Set by `add`, for a `pause` that a new item cuts short."""
        self._items: dict[T, bool] = {}
        self._idle = 0
        self._thread = None


_all = weakref.WeakSet[Rounds[Any]]()


def _forget_the_parent() -> None:
    for rounds in _all:
        rounds._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_parent)

"""A write that finds none under way goes at once. Those that arrive meanwhile go together.

A caller's thread writes only its own item, since a signal or a timeout may interrupt it at any
point. Groups are written by threads that nothing interrupts, and that end when they are idle.
"""

import contextlib
import os
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from queuety_commits.shares import Share, TaskShare, ThreadShare, wake
from queuety_core import CommitUnknown

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
R = TypeVar("R")

GROUP_BYTES = 2**19
_MOST_ITEMS = 256
_WRITERS = 3
_PATIENCE_SECONDS = 0.005
"""How long a group waits for the write before it, which may be to a distant server, or stalled."""
_IDLE_SECONDS = 0.5


class GroupCommit(Generic[T, R]):
    """`write(items)` commits a group, and returns each item's result, or None if it left it out.

    `size_of(item)` is called just before, and gives None for an item that must go alone. So does
    each item of a group that fails, and so gets its own error, unless the commit may be stored.
    """

    def __init__(
        self, write: Callable[[list[T]], Sequence[R | None]], size_of: Callable[[T], int | None]
    ) -> None:
        # A forked child has none of its parent's threads, and must write none of their items.
        self._lines: dict[int, _Line[T, R]] = defaultdict(lambda: _Line(write, size_of))

    def run(self, item: T, alone: Callable[[T], R]) -> R:
        """Return the item's result once it is committed, in a group or by `alone(item)`."""
        line = self._lines[os.getpid()]
        if not line.turn.locked() and line.waiting.empty():
            with (turn := threading.Lock()):
                line.turn = turn
                return alone(item)
        share = ThreadShare[T, R](item)
        try:
            if line.join(share):
                share.wait()
        finally:
            share.is_wanted = False
        result = share.outcome()
        return alone(item) if result is None else result

    async def run_async(self, item: T, loop: "asyncio.AbstractEventLoop") -> R | None:
        """Return the item's result once its group is committed, or None if it must go alone."""
        share = TaskShare[T, R](item, loop)
        try:
            if self._lines[os.getpid()].join(share):
                await share.future
        finally:
            share.is_wanted = False
        return share.outcome()


class _Line(Generic[T, R]):
    """One process's waiting items, and the threads that write them."""

    def __init__(
        self, write: Callable[[list[T]], Sequence[R | None]], size_of: Callable[[T], int | None]
    ) -> None:
        self.waiting: queue.SimpleQueue[Share[T, R]] = queue.SimpleQueue()
        self.turn = threading.Lock()
        """Held by the latest write. Each brings its own, so one that hangs holds up few others."""
        self._write, self._size_of = write, size_of
        self._writers: set[threading.Thread] = set()
        self._staffing = threading.RLock()  # A signal's handler may push too.
        self._collecting = threading.Lock()

    def join(self, share: Share[T, R]) -> bool:
        """Return False if there is no thread to write it."""
        with self._staffing:
            if len(self._writers) < _WRITERS:
                writer = threading.Thread(target=self._serve, name="queuety-commits", daemon=True)
                with contextlib.suppress(RuntimeError):  # Python is exiting, or out of threads.
                    writer.start()
                    self._writers.add(writer)
            if self._writers:
                self.waiting.put(share)
            return bool(self._writers)

    def _serve(self) -> None:
        while True:
            if not self._write_next():
                with self._staffing:
                    if self.waiting.empty():
                        self._writers.discard(threading.current_thread())
                        return

    def _write_next(self) -> bool:
        """Return False if nothing came."""
        finished: list[Share[T, R]] = []
        with (turn := threading.Lock()):
            for group in self._groups(self._collect(turn)):
                wake(finished)
                self._commit([share for share in group if share.is_in_group])
                finished = group
        wake(finished)  # After the turn, or a lone caller would find a write under way each time.
        return bool(finished)

    def _collect(self, turn: threading.Lock) -> list[Share[T, R]]:
        shares = []
        with self._collecting, contextlib.suppress(queue.Empty):
            shares.append(self.waiting.get(timeout=_IDLE_SECONDS))
            self.turn.acquire(timeout=_PATIENCE_SECONDS)
            self.turn = turn
            while len(shares) < _MOST_ITEMS:
                shares.append(self.waiting.get_nowait())
        return shares

    def _groups(self, shares: list[Share[T, R]]) -> Iterator[list[Share[T, R]]]:
        group, total = [], 0
        for share in shares:
            group.append(share)
            if share.is_wanted and (size := self._size_of(share.item)) is not None:
                share.is_in_group = True
                if (total := total + size) >= GROUP_BYTES:
                    yield group
                    group, total = [], 0
        if group:
            yield group

    def _commit(self, group: list[Share[T, R]]) -> None:
        try:
            results = self._write([share.item for share in group]) if group else ()
        except BaseException as error:
            if isinstance(error, CommitUnknown) or not isinstance(error, Exception):
                for share in group:
                    share.doubt = error
        else:
            for share, result in zip(group, results, strict=False):
                share.result = result

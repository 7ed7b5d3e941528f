"""One caller's part in a group's commit, and how that caller is woken."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from queuety_core import CommitUnknown

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
R = TypeVar("R")


class Share(Generic[T, R]):
    item: T
    is_wanted = True
    """False once its caller has left. It is then written only if that has begun."""
    is_in_group = False
    result: R | None = None
    doubt: BaseException | None = None
    """Why nobody knows whether its group was stored."""

    def outcome(self) -> R | None:
        # Each caller raises an error of its own, since raising one changes its traceback.
        if isinstance(self.doubt, CommitUnknown):
            raise CommitUnknown(*self.doubt.args) from self.doubt.__cause__
        if self.doubt:
            raise CommitUnknown("A commit was cut short, and may be stored.") from self.doubt
        return self.result


class ThreadShare(Share[T, R]):
    def __init__(self, item: T) -> None:
        self.item = item
        self.unfinished = threading.Lock()
        self.unfinished.acquire()

    def wait(self) -> None:
        self.unfinished.acquire()


class TaskShare(Share[T, R]):
    def __init__(self, item: T, loop: "asyncio.AbstractEventLoop") -> None:
        self.item = item
        self.future: asyncio.Future[None] = loop.create_future()


def wake(shares: Sequence[Share[Any, Any]]) -> None:
    """Wake each event loop once, since that takes a system call."""
    futures: dict[asyncio.AbstractEventLoop, list[asyncio.Future[None]]] = defaultdict(list)
    for share in shares:
        if isinstance(share, ThreadShare):
            share.unfinished.release()
        elif isinstance(share, TaskShare):
            futures[share.future.get_loop()].append(share.future)
    for loop, theirs in futures.items():
        with contextlib.suppress(RuntimeError):  # The loop has been closed.
            loop.call_soon_threadsafe(_resolve, theirs)


def _resolve(futures: "Sequence[asyncio.Future[None]]") -> None:
    for future in futures:
        if not future.done():
            future.set_result(None)

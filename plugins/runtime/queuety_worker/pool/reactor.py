"""The supervisor's main thread waits here: for runners' pipes, and for its other threads."""

import contextlib
import selectors
import socket
from collections import deque
from collections.abc import Callable
from typing import Any

from queuety_worker.messages import Outbox


class Reactor:
    """A small event loop: calls back when a pipe is ready, or another thread posts a call."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._posted: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()
        self._flushing: set[int] = set()
        self._wake_writer, self._wake_reader = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._is_woken = False
        self.watch(self._wake_reader.fileno(), self._run_posted)

    def post(self, function: Callable[..., object], *arguments: Any) -> None:
        """Have the main thread call a function. Safe from any thread or signal handler."""
        self._posted.append((function, arguments))
        if not self._is_woken:
            self._is_woken = True
            with contextlib.suppress(OSError):
                self._wake_writer.send(b"!")

    def watch(self, fd: int, on_readable: Callable[[], None]) -> None:
        self._selector.register(fd, selectors.EVENT_READ, on_readable)

    def keep_flushing(self, outbox: Outbox) -> None:
        if outbox.unsent and outbox.fd not in self._flushing:
            self._selector.register(outbox.fd, selectors.EVENT_WRITE, outbox.flush)
            self._flushing.add(outbox.fd)
        elif not outbox.unsent and outbox.fd in self._flushing:
            self.forget(outbox.fd)

    def forget(self, *fds: int) -> None:
        for fd in fds:
            self._flushing.discard(fd)
            with contextlib.suppress(KeyError):
                self._selector.unregister(fd)

    def wait(self, timeout: float) -> None:
        for key, _ in self._selector.select(timeout):
            if key.fd in self._selector.get_map():
                key.data()

    def close(self) -> None:
        self._selector.close()
        self._wake_writer.close()
        self._wake_reader.close()

    def _run_posted(self) -> None:
        self._wake_reader.recv(4096)
        self._is_woken = False
        while self._posted:
            function, arguments = self._posted.popleft()
            function(*arguments)

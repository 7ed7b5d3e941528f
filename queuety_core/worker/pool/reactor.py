"""The supervisor's main thread waits here: for runners' pipes, and for its other threads."""

import contextlib
import selectors
import socket
from collections import deque
from collections.abc import Callable
from typing import Any

from queuety_core.worker.messages import Outbox


class Reactor:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._posted: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()
        self._flushing: set[int] = set()
        self._bell, self._ear = socket.socketpair()
        self._bell.setblocking(False)
        self._rung = False
        self.watch(self._ear.fileno(), self._hear)

    def post(self, function: Callable[..., object], *arguments: Any) -> None:
        """Have the main thread call a function. Safe from any thread or signal handler."""
        self._posted.append((function, arguments))
        if not self._rung:
            self._rung = True
            with contextlib.suppress(OSError):
                self._bell.send(b"!")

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
        self._bell.close()
        self._ear.close()

    def _hear(self) -> None:
        self._ear.recv(4096)
        self._rung = False
        while self._posted:
            function, arguments = self._posted.popleft()
            function(*arguments)

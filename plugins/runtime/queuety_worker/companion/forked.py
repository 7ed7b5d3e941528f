"""The supervisor's side of a runner that a template forks."""

import selectors
import signal
import socket
import subprocess
import time
from collections.abc import Sequence

from queuety_worker import messages

_FORK_SECONDS = 5.0


class TemplateLost(OSError):
    """It has died, or hangs."""


class ForkedProcess:
    """Stands in for a `Popen`. The runner sends its id, and its parent the exit code."""

    def __init__(self, template: socket.socket, fds: Sequence[int]) -> None:
        self.pid = 0
        self.returncode: int | None = None
        self._status, theirs = socket.socketpair()
        self._reader = messages.Reader(self._status.fileno())
        try:
            with theirs:
                request = messages.version().encode()
                socket.send_fds(template, [request], [theirs.fileno(), *fds])
        except ConnectionError:
            self._status.close()
            raise TemplateLost("the process that forks runners has died") from None
        self._read(_FORK_SECONDS)
        if not self.pid:
            self._status.close()
            if self.returncode is None:
                raise TemplateLost("the process that forks runners hangs")
            raise OSError("the fork failed")

    def poll(self) -> int | None:
        self._read(0)
        return self.returncode

    def wait(self, timeout: float) -> int:
        deadline = time.monotonic() + timeout
        while self.returncode is None:
            if (left := deadline - time.monotonic()) <= 0:
                raise subprocess.TimeoutExpired("runner", timeout)
            self._read(left)
        return self.returncode

    def _read(self, timeout: float) -> None:
        if self.returncode is not None:
            return
        with selectors.PollSelector() as selector:
            selector.register(self._status, selectors.EVENT_READ)
            if not selector.select(timeout):
                return
        try:
            for status in self._reader.read():
                self.pid, self.returncode = status
        except EOFError:  # Its parent was killed, and the pool now does the same to the runner.
            self.returncode = -signal.SIGKILL
        if self.returncode is not None:
            self._status.close()

"""The supervisor's side of the companion process."""

import contextlib
import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import Any

from queuety_core import ConfigError, QueuetyError, one_line
from queuety_engine import Loop, Outage
from queuety_worker import messages, signals
from queuety_worker.companion.forked import ForkedProcess, TemplateLost
from queuety_worker.pool.runner_process import NotYet, launch_afresh

log = logging.getLogger("queuety")

_COMMAND = (sys.executable, "-P", "-m", "queuety_worker.companion.main")
_EXIT_SECONDS = 30.0
_LOOK_SECONDS = 0.5
_RETRY_SECONDS = 10.0


class _Process:
    """Each message after the first names a step of `Companion`, or is "services"."""

    def __init__(self) -> None:
        orders, self._orders = os.pipe()
        self._reports, reports = os.pipe()
        lifeline, self._lifeline = os.pipe()
        self.template, requests = socket.socketpair()
        theirs = [orders, reports, lifeline, requests.detach()]
        self.process = subprocess.Popen(
            [*_COMMAND, *map(str, theirs)],
            stdin=subprocess.DEVNULL,
            pass_fds=theirs,
            start_new_session=True,
        )
        for fd in theirs:
            os.close(fd)

    def send(self, message: object) -> None:
        with contextlib.suppress(BrokenPipeError), open(self._orders, "wb", closefd=False) as pipe:
            pipe.write(messages.frame(message))

    def start(self, startup: messages.Startup) -> tuple[dict[str, Any], bool]:
        """Wait for the companions to start. Return their defaults, and `forks_runners`."""
        self.send(startup)
        reader = messages.Reader(self._reports)
        try:
            while not (reports := reader.read()):
                pass
        except EOFError:
            ending = signals.describe_exit(self.process.wait())
            raise QueuetyError(f"The worker's companion process {ending} as it started.") from None
        kind, body = reports[0]
        if kind == messages.REFUSED:
            raise ConfigError(body)
        defaults, forks = body
        return defaults, forks

    def close(self, patience: float = 0) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        signals.kill_group(self.process.pid)
        self.process.wait()
        self.template.close()
        for fd in (self._orders, self._reports, self._lifeline):
            os.close(fd)


class CompanionWatch(Loop):
    """Tells the companion process of the worker's life, and replaces it or its template."""

    patience = 600.0

    def __init__(self, startup: messages.Startup, *, burst: bool) -> None:
        super().__init__(Outage(), name="companion")
        self._startup, self._burst = startup, burst
        self._lock = threading.Lock()
        self._told: list[tuple[Any, ...]] = []
        """What a replacement must catch up on."""
        self._is_outdated = self._forks = False
        self._current: _Process | None = None
        self.defaults = self._launch()
        self.start()

    def launch_runner(self, fds: Sequence[int]) -> "subprocess.Popen[bytes] | ForkedProcess":
        with self._lock:
            if self._forks and self._current and not self._is_outdated:
                try:
                    return ForkedProcess(self._current.template, fds)
                except TemplateLost:
                    self.reload()
                    raise
        # The runners that a stopping worker starts only record crashes, so any will do.
        if self._forks and not self._stopped.is_set():
            raise NotYet
        return launch_afresh(fds)

    def ready(self, worker_id: str) -> None:
        if not self._stopped.is_set():
            self._tell("ready", worker_id)
            if not self._burst:
                self._tell("services")

    def reload(self) -> None:
        self._is_outdated = True
        self.wake()

    def stopping(self, signal: str | None) -> None:
        self.stop()
        self._tell("stopping", signal)

    def close(self) -> None:
        self.stop()
        self._tell("stopped")
        self._let_go(_EXIT_SECONDS)

    def step(self) -> float:
        if self._is_outdated:
            self._let_go(_EXIT_SECONDS, ("stopping", None), ("stopped",))
        elif current := self._current:
            if (code := current.process.poll()) is None or self._stopped.is_set():
                return _LOOK_SECONDS
            ending = signals.describe_exit(code)
            log.warning("The worker's companion process %s, and starts again.", ending)
            self._let_go(0)
        try:
            self._launch()
        except QueuetyError as error:
            log.warning("%s It is tried again in %g s.", one_line(str(error)), _RETRY_SECONDS)
            return _RETRY_SECONDS
        return _LOOK_SECONDS

    def finish(self) -> None:
        if ("stopped",) in self._told:  # It was being replaced as the worker ended.
            self._let_go(_EXIT_SECONDS)

    def _launch(self) -> dict[str, Any]:
        self._is_outdated = False
        process = _Process()
        try:
            defaults, forks = process.start(self._startup)
        except BaseException:
            process.close()
            raise
        with self._lock:
            self._current, self._forks = process, forks
            for message in self._told:
                process.send(message)
        return defaults

    def _tell(self, *message: Any) -> None:
        with self._lock:
            self._told.append(message)
            if self._current:
                self._current.send(message)

    def _let_go(self, patience: float, *last_words: tuple[Any, ...]) -> None:
        with self._lock:
            process, self._current = self._current, None
        if process:
            for message in last_words:
                process.send(message)
            process.close(patience)

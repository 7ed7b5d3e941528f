"""Prepares a job by name for a supervisor, which knows no job's class, by asking a runner."""

import contextlib
import pickle
import selectors
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from queuety_core import (
    ConfigError,
    Failure,
    ForeignPayload,
    NewJob,
    PayloadError,
    PushOptions,
    QueuetyError,
)
from queuety_worker import messages
from queuety_worker.pool.runner_process import RunnerProcess
from queuety_worker.replies import Replies

_POOL_SECONDS = 2.0
_SPARE_RUNNER_SECONDS = 60.0


class RemotePreparer:
    """Asks one of the pool's runners, which answers on a thread beside its jobs.

    There may be none, or its job may hold the GIL. Then a spare runner is started for the request.
    Requests and replies are pickled apart from their messages, so that a value that cannot be
    unpickled fails its own request, and does not break the pipe's reader.
    """

    def __init__(self, startup: messages.Startup) -> None:
        self._startup = startup._replace(runs_jobs=False)
        self.replies: Replies[bytes | None] = Replies()
        """A reply of None says that the pool has no runner to ask."""
        self.ask_pool: Callable[[int, bytes], None] | None = None
        self.pool_thread: threading.Thread | None = None

    def prepare(self, name: str, payload: Mapping[str, Any] | None, options: PushOptions) -> NewJob:
        try:
            if isinstance(payload, Mapping) and type(payload) is not ForeignPayload:
                payload = dict(payload)
            request = pickle.dumps((name, payload, options))
        except Exception as error:
            raise PayloadError(
                f"The payload of {name} cannot be sent to a runner: {error}"
            ) from None
        reply = pickle.loads(self._from_pool(request) or self._from_spare_runner(name, request))
        if isinstance(reply, NewJob):
            return reply
        raise reply

    def _from_pool(self, request: bytes) -> bytes | None:
        ask = self.ask_pool
        if ask is None or threading.current_thread() is self.pool_thread:
            return None
        with self.replies.expecting() as expected, contextlib.suppress(TimeoutError):
            ask(expected.number, request)
            return expected.future.result(_POOL_SECONDS)
        return None

    def _from_spare_runner(self, name: str, request: bytes) -> bytes:
        runner, deadline = RunnerProcess(self._startup), time.monotonic() + _SPARE_RUNNER_SECONDS
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(runner.reports.fd, selectors.EVENT_READ)
                while time.monotonic() < deadline:
                    runner.feed.flush()
                    runner.control.flush()
                    for kind, *details in runner.reports.read() if selector.select(0.02) else ():
                        if kind == messages.READY:
                            runner.control.send((messages.PREPARE, 0, request))
                        elif kind == messages.REFUSED:
                            raise ConfigError(details[0])
                        elif kind == messages.PREPARED:
                            return bytes(details[1])
        except EOFError:
            raise QueuetyError(f"The runner that was to prepare {name} died.") from None
        finally:
            runner.kill()
            runner.close()
        raise QueuetyError(f"No runner prepared {name} within {_SPARE_RUNNER_SECONDS:g} s.")


def reply_to(request: bytes, prepare: Callable[..., NewJob]) -> bytes:
    """Answer a request in a runner, with the job or with the error."""
    try:
        name, payload, options = pickle.loads(request)
        return pickle.dumps(prepare(name, payload, **options))
    except BaseException as error:
        # To unpickle an error of the application's own, the supervisor would import its module.
        if type(error).__module__ in ("builtins", QueuetyError.__module__):
            with contextlib.suppress(Exception):
                return pickle.dumps(error)
        return pickle.dumps(QueuetyError(str(Failure.of(error))))

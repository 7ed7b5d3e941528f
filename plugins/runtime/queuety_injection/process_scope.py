"""The values that are opened once in a process, and closed at its end."""

import atexit
import contextlib
import contextvars
import functools
import logging
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import queuety_core
from queuety_core import Queuety, Stopper
from queuety_injection.blocking import enter
from queuety_injection.providers import Provider

log = logging.getLogger("queuety")


class _Key(NamedTuple):
    """A value is of no use in a forked child, nor an async one on another test's loop."""

    provider: Provider
    pid: int
    loop: object


class Opened(NamedTuple):
    value: Any
    clean_up: contextlib.ExitStack


class ProcessScope:
    """Those of one app. Each is opened by the first job that needs it."""

    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._opened: dict[_Key, Opened] = {}
        self._opening: dict[_Key, threading.Lock] = {}
        self._closing = threading.RLock()
        self._users: set[object] = set()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep `close` from taking values away from the enclosed job."""
        self._users.add(user := object())
        try:
            yield
        finally:
            self._users.discard(user)

    def find(self, provider: Provider) -> Opened | None:
        return self._opened.get(_key_of(provider))

    def open(self, provider: Provider, arguments: Mapping[str, Any], stopper: Stopper) -> Any:
        """Return the value. If the provider raises, the next job calls it again."""
        key = _key_of(provider)
        with self._opening.setdefault(key, threading.Lock()):
            if opened := self._opened.get(key):
                return opened.value
            # It outlives this job, so it must not take that for the one that is running.
            context = contextvars.Context()
            context.run(self._app.__enter__)
            on_lost = functools.partial(self._close, key)
            with contextlib.ExitStack() as stack:
                value = enter(stack, provider, arguments, stopper, context, on_lost)
                with stopper.shield():
                    self._opened[key] = Opened(value, stack.pop_all())
                    atexit.unregister(self._close)
                    atexit.register(self._close)
            return value

    def close(self) -> None:
        """Close all, unless a job is using them. A later job opens them again."""
        if not self._users:
            atexit.unregister(self._close)
            self._close()

    def _close(self, lost: _Key | None = None) -> None:
        """Close all, or the `lost` one and those that take it, the latest first."""
        with self._closing:
            for key in reversed([*self._opened]):
                is_meant = lost is None or (
                    lost.provider in key.provider.order and key.loop in (lost.loop, None)
                )
                if is_meant and key.pid == os.getpid():
                    try:
                        self._opened.pop(key).clean_up.close()
                    except Exception as error:
                        log.exception("%s", error)


def _key_of(provider: Provider) -> _Key:
    loop = queuety_core.shared_loop() if provider.needs_loop else None
    return _Key(provider, os.getpid(), loop)

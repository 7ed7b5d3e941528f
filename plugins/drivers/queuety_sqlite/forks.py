"""Keeps connections from crossing a fork.

A child inherits SQLite's record of the file's locks, but not the locks. Even its new connections
would then hold none, and the parent, on closing, would delete the log that the child commits to.
"""

import contextlib
import os
import threading
import weakref
from typing import Protocol


class _Connected(Protocol):
    def disconnected(self) -> contextlib.AbstractContextManager[None]: ...


_drivers: set[weakref.ref[_Connected]] = set()
_forking = threading.local()


def disconnect_at_forks(driver: _Connected) -> None:
    _drivers.add(weakref.ref(driver, _drivers.discard))


def _before() -> None:
    _forking.stack = stack = contextlib.ExitStack()
    for reference in _drivers.copy():
        if driver := reference():
            stack.enter_context(driver.disconnected())


def _after() -> None:
    _forking.stack.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after)

"""Keeps what one job does to its process from harming the next."""

import codecs
import contextlib
import enum
import io
import os
import resource
import socket
import sys
import threading
from typing import Any, NamedTuple

from queuety_core.base.signals import SignalSetup
from queuety_core.running.stopper import Stopper

_LIMITS = {getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")}
_MOST_DESCRIPTORS_USED = 0.9
_MOST_WRAPPERS_KEPT = 100


class Severity(enum.Enum):
    """What it takes to undo some damage."""

    RESTORE = enum.auto()
    REPLACE = enum.auto()


class Damage(NamedTuple):
    """Something that a job left behind. `what` completes the sentence "A job ..."."""

    what: str
    severity: Severity


class ProcessState:
    """How the runner was when it became ready, and the means to get back there.

    A no-op job takes some 20 µs, so only `restore_common` is cheap enough to follow every job.
    """

    def __init__(self) -> None:
        self._folder = _working_folder()
        self._umask = os.umask(0o077)
        os.umask(self._umask)
        self._stdout, self._stderr = sys.stdout, sys.stderr
        self._wrappers: list[object] = []
        self._files = _standard_files()
        self._recursion_limit = sys.getrecursionlimit()
        self._socket_timeout = socket.getdefaulttimeout()
        self._limits = {limit: resource.getrlimit(limit) for limit in _LIMITS}
        self._began_short_of_descriptors = _is_short_of_descriptors()
        self._signals = SignalSetup()
        self.restore_signal_actions = self._signals.restore_actions
        self._threads = set(threading.enumerate())

    def restore_common(self) -> bool:
        """Undo the usual changes, and return whether all was in order. No job may be running."""
        had_alarm = self._signals.cancel_alarm()
        is_tidy = os.umask(self._umask) == self._umask and not had_alarm
        if sys.stdout is not self._stdout or sys.stderr is not self._stderr:
            self._restore_streams()
            is_tidy = False
        try:
            if _working_folder() != self._folder and self._folder:
                os.chdir(self._folder)
                return False
            return is_tidy and not (self._stdout.closed or self._stderr.closed)
        except (OSError, ValueError, AttributeError):
            return False

    def restore(self) -> None:
        """Undo all that can be undone. No job may be running."""
        self.restore_common()
        self._signals.restore()
        sys.setrecursionlimit(max(sys.getrecursionlimit(), self._recursion_limit))
        socket.setdefaulttimeout(self._socket_timeout)
        for limit in self._lowered_limits():
            with contextlib.suppress(OSError, ValueError):
                resource.setrlimit(limit, self._limits[limit])

    def damage(self) -> Damage | None:
        """Return the worst change that could make another job fail."""
        if _is_closed(self._stdout) or _is_closed(self._stderr) or _standard_files() != self._files:
            return Damage("closed or redirected standard output or error", Severity.REPLACE)
        if len(self._wrappers) > _MOST_WRAPPERS_KEPT:
            return Damage("kept wrapping standard output or error", Severity.REPLACE)
        if _is_short_of_descriptors() and not self._began_short_of_descriptors:
            return Damage("left nearly all file descriptors open", Severity.REPLACE)
        if _is_executor_shut_down():
            return Damage("shut down the event loop's executor", Severity.REPLACE)
        if Stopper.has_cut_an_import:
            return Damage("was stopped halfway through an import", Severity.REPLACE)
        changes = {
            "left something that cannot take text as sys.stdout or sys.stderr": any(
                not _takes_any_text(stream) for stream in self._foreign_streams()
            ),
            "lowered a resource limit": bool(self._lowered_limits()),
            "lowered the recursion limit": sys.getrecursionlimit() < self._recursion_limit,
            "changed the timeout of sockets": socket.getdefaulttimeout() != self._socket_timeout,
            "changed the working folder": bool(self._folder) and _working_folder() != self._folder,
        }
        return next(
            (Damage(what, Severity.RESTORE) for what, is_so in changes.items() if is_so), None
        )

    def has_new_threads(self) -> bool:
        new = set(threading.enumerate()) - self._threads
        return any(not thread.name.startswith("queuety-") for thread in new)

    def _foreign_streams(self) -> list[Any]:
        pairs = (sys.stdout, self._stdout), (sys.stderr, self._stderr)
        return [stream for stream, own in pairs if stream is not own]

    def _restore_streams(self) -> None:
        for stream in self._foreign_streams():
            with contextlib.suppress(Exception):
                # A wrapper around the real output would close that when it is collected.
                if stream not in (self._stdout, self._stderr) and stream.fileno() in (1, 2):
                    if stream not in self._wrappers:
                        self._wrappers.append(stream)
                    stream.flush()
        sys.stdout, sys.stderr = self._stdout, self._stderr

    def _lowered_limits(self) -> list[int]:
        # Compared without a sign, since "unlimited" may be -1.
        return [
            limit
            for limit, (soft, _) in self._limits.items()
            if resource.getrlimit(limit)[0] % 2**64 < soft % 2**64
        ]


def _working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # It was deleted.
        return None


def _is_closed(stream: object) -> bool:
    try:
        return bool(getattr(stream, "closed", False))
    except ValueError:  # Its buffer was detached.
        return True


def _takes_any_text(stream: Any) -> bool:
    """Tell a harmful stream from the usual ones of a running job's `redirect_stdout`."""
    if _is_closed(stream) or isinstance(stream, io.RawIOBase | io.BufferedIOBase):
        return False
    if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
        return codecs.lookup(stream.encoding).name.startswith("utf")
    return hasattr(stream, "write")


def _standard_files() -> list[int] | None:
    try:
        return [os.fstat(fd).st_ino for fd in (1, 2)]
    except OSError:
        return None


def _is_short_of_descriptors() -> bool:
    """A new descriptor gets the lowest free number, so all below that are in use."""
    try:
        lowest_free = os.open(os.devnull, os.O_RDONLY)
    except OSError:
        return True
    os.close(lowest_free)
    return 0 < resource.getrlimit(resource.RLIMIT_NOFILE)[0] * _MOST_DESCRIPTORS_USED < lowest_free


def _is_executor_shut_down() -> bool:
    if not any(thread.name == "queuety-loop" for thread in threading.enumerate()):
        return False
    from queuety_core.running.event_loop import shared_loop

    # asyncio has no public way to ask, short of starting a thread in the executor.
    return bool(getattr(shared_loop(), "_executor_shutdown_called", False))

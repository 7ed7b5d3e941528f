"""The parts of a process that ordinary jobs change, and the means to put them back."""

import _signal  # type: ignore[import-not-found]
import contextlib
import os
import resource
import signal
import socket
import sys
import threading

_MOST_DESCRIPTORS_USED = 0.9
_HARMFUL_ACTIONS = {
    _signal.SIGCHLD: _signal.SIG_IGN,  # Every program that a job starts seems to succeed.
    _signal.SIGPIPE: _signal.SIG_DFL,  # A write to a closed connection kills the process.
    _signal.SIGTERM: _signal.SIG_DFL,  # A service manager's stop cuts the running job short.
}


class ProcessState:
    """How the runner was when it became ready. Damage completes the sentence "A job ..."."""

    def __init__(self) -> None:
        self._folder = _working_folder()
        self._umask = os.umask(0o077)
        os.umask(self._umask)
        self._stdout, self._stderr = sys.stdout, sys.stderr
        self._socket_timeout = socket.getdefaulttimeout()
        # A timer that is running already belongs to the application, as a profiler's does.
        self._owns_alarm = not any(signal.getitimer(signal.ITIMER_REAL))
        self._actions = [
            (number, harmful, usual)
            for number, harmful in _HARMFUL_ACTIONS.items()
            if (usual := _signal.getsignal(number)) not in (harmful, None)
        ]
        self._began_short_of_descriptors = _is_short_of_descriptors()
        self._threads = set(threading.enumerate())

    def restore(self) -> None:
        """Undo the changes. No job may be running. It follows every job, so it must be cheap."""
        os.umask(self._umask)
        sys.stdout, sys.stderr = self._stdout, self._stderr
        socket.setdefaulttimeout(self._socket_timeout)
        if self._owns_alarm:
            signal.alarm(0)
        if self._folder and _working_folder() != self._folder:
            with contextlib.suppress(OSError):
                os.chdir(self._folder)
        # A handler stays, since a library may install one on first use.
        for number, harmful, usual in self._actions:
            if _signal.getsignal(number) == harmful:  # `signal` takes many times as long.
                with contextlib.suppress(ValueError):  # This is not the main thread.
                    _signal.signal(number, usual)

    def change(self) -> str | None:
        """Return what `restore` would undo, if it could have made another job fail."""
        if self._folder and _working_folder() != self._folder:
            return "changed the working folder"
        if socket.getdefaulttimeout() != self._socket_timeout:
            return "changed the timeout of sockets"
        return None

    def closed_output(self) -> str | None:
        try:
            is_closed = self._stdout.closed or self._stderr.closed
        except ValueError:  # Its buffer was detached.
            is_closed = True
        except AttributeError:  # The application's own stream need not say.
            is_closed = False
        return "closed standard output or error" if is_closed else None

    def damage(self) -> str | None:
        """Return what nothing can undo."""
        if _is_short_of_descriptors() and not self._began_short_of_descriptors:
            return "left nearly all file descriptors open"
        return self.closed_output()

    def has_new_threads(self) -> bool:
        new = set(threading.enumerate()) - self._threads
        return any(not thread.name.startswith("queuety-") for thread in new)


def has_other_processes() -> bool:
    """Whether any other process is in this runner's process group."""
    import psutil

    def group_of(pid: int) -> int | None:
        try:
            return os.getpgid(pid)
        except OSError:
            return None

    return any(group_of(pid) == os.getpid() != pid for pid in psutil.pids() if pid)


def _working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # It was deleted.
        return None


def _is_short_of_descriptors() -> bool:
    """A new descriptor gets the lowest free number, so all below that are in use."""
    try:
        lowest_free = os.open(os.devnull, os.O_RDONLY)
    except OSError:
        return True
    os.close(lowest_free)
    return 0 < resource.getrlimit(resource.RLIMIT_NOFILE)[0] * _MOST_DESCRIPTORS_USED < lowest_free

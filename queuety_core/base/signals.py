"""Every use of signals. Off the main thread, and on Windows, what cannot be done is left out."""

import _signal  # type: ignore[import-not-found]
import contextlib
import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

# Ignored by default, so one that arrives late harms nothing. SIGALRM is left to the jobs.
_INTERRUPT = getattr(signal, "SIGURG", None)
_SHUTDOWN = (signal.SIGTERM, signal.SIGINT)


@contextlib.contextmanager
def _handling(numbers: list[Any], handler: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    previous = {number: signal.signal(number, lambda *_: handler()) for number in numbers if number}
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, signal.SIG_DFL if old is None else old)


def on_shutdown(handler: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    return _handling(list(_SHUTDOWN), handler)


def on_interrupt(handler: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    return _handling([_INTERRUPT], handler)


def exit_on_terminate() -> None:
    """Let SIGTERM end a process that is still starting. Process 1 ignores it without a handler."""
    if os.getpid() == 1:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


class SignalSetup:
    """The signal handlers and mask that a runner depends on, as they were when it was ready."""

    def __init__(self) -> None:
        numbers = (signal.SIGURG, *_SHUTDOWN)
        self._handlers = {number: signal.getsignal(number) for number in numbers}
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, ())
        timers = (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)
        # A timer that is running already belongs to the application, as a profiler's does.
        self._timers = [timer for timer in timers if not any(signal.getitimer(timer))]
        self._owns_alarm = signal.ITIMER_REAL in self._timers
        harmful_actions = {
            _signal.SIGCHLD: _signal.SIG_IGN,  # Every program that a job starts seems to succeed.
            _signal.SIGPIPE: _signal.SIG_DFL,  # A write to a closed connection kills the process.
        }
        self._actions = [
            (number, harmful, usual)
            for number, harmful in harmful_actions.items()
            if (usual := _signal.getsignal(number)) not in (harmful, None)
        ]

    def restore_actions(self) -> None:
        """Undo the harmful actions, but leave a handler, which a library may install on first use.

        Only the main thread can set one, so this need not wait for other threads' jobs to end. It
        follows every job, and `signal` takes many times as long as `_signal` to answer.
        """
        for number, harmful, usual in self._actions:
            if _signal.getsignal(number) == harmful:
                with contextlib.suppress(ValueError):  # This is not the main thread.
                    _signal.signal(number, usual)

    def cancel_alarm(self) -> bool:
        """Return whether one was set."""
        return self._owns_alarm and signal.alarm(0) > 0

    def restore(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
        for timer in self._timers:
            # A timer without a handler kills the process. One with a handler may be a profiler's.
            number = signal.SIGPROF if timer == signal.ITIMER_PROF else signal.SIGVTALRM
            if timer == signal.ITIMER_REAL or signal.getsignal(number) == signal.SIG_DFL:
                signal.setitimer(timer, 0)
        if threading.current_thread() is threading.main_thread():  # No other can change them.
            for number, handler in self._handlers.items():
                if handler is not None and signal.getsignal(number) is not handler:
                    signal.signal(number, handler)


def interrupt(thread: int) -> None:
    """Run the `on_interrupt` handler if `thread` is the main one, breaking off a blocked call."""
    if _INTERRUPT and thread == threading.main_thread().ident:
        signal.pthread_kill(thread, _INTERRUPT)


def nudge(pid: int) -> None:
    """Run another process's `on_interrupt` handler, which needs none of its other threads."""
    if _INTERRUPT:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, _INTERRUPT)


def become_runner(lifeline: int, stack_file: int) -> None:
    """Leave shutting down to the supervisor, and die with it."""
    # Service managers signal every process. A handler, unlike SIG_IGN, ends at a child's exec.
    for number in _SHUTDOWN:
        signal.signal(number, lambda *_: None)
    os.register_at_fork(after_in_child=_restore_defaults)
    faulthandler.enable(stack_file)
    faulthandler.register(signal.SIGUSR2, stack_file)
    if sys.platform == "linux":
        import fcntl

        # When the pipe's other end closes, the kernel kills our whole process group. That needs
        # no Python code to run, so it works while a job holds the GIL.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def dump_stacks(pid: int) -> None:
    """Make a runner write its threads' stacks to its stack file."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGUSR2)


def kill_group(pid: int) -> None:
    # macOS answers EPERM for a group of zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    names = {member.value: member.name for member in signal.Signals}
    return f"was killed by signal {names.get(-code, -code)}"


def _restore_defaults() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)

"""The worker's use of signals. What a thread or a platform cannot do is left out."""

import contextlib
import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from queuety_core import Stopper

_INTERRUPT = Stopper.SIGNAL
_SHUTDOWN = (signal.SIGTERM, signal.SIGINT)


@contextlib.contextmanager
def _handling(numbers: list[Any], handler: Callable[..., None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    previous = {number: signal.signal(number, handler) for number in numbers if number}
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, signal.SIG_DFL if old is None else old)


def on_shutdown(handler: Callable[[str], None]) -> contextlib.AbstractContextManager[None]:
    """The handler is given the signal's name."""
    return _handling(list(_SHUTDOWN), lambda number, _: handler(signal.Signals(number).name))


def on_interrupt(handler: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    return _handling([_INTERRUPT], lambda *_: handler())


def exit_on_terminate() -> None:
    """Let SIGTERM end a process that is still starting. Process 1 ignores it without a handler."""
    if os.getpid() == 1:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def nudge(pid: int) -> None:
    """Run another process's `on_interrupt` handler, which needs none of its other threads."""
    if _INTERRUPT:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, _INTERRUPT)


def ignore_shutdown() -> None:
    # Service managers signal every process. A handler, unlike SIG_IGN, ends at a child's exec.
    for number in _SHUTDOWN:
        signal.signal(number, lambda *_: None)


def become_runner(lifeline: int, stack_file: int) -> None:
    """Leave shutting down to the supervisor, and die with it."""
    ignore_shutdown()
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
    """Make a runner write its threads' stacks to its supervisor."""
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

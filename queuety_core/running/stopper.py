"""Stops a run from inside its process, when its deadline passes or it is cancelled."""

import contextlib
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import ClassVar

from queuety_core.base.frames import is_kernel_file
from queuety_core.model.control import Interrupt
from queuety_core.running.deadline import Deadline, is_about_to_exit, postponing


class Stopper:
    """One run's deadlines and cancellation. It is made on the thread that runs the job.

    To stop a job on the main thread, `poke` sends `SIGNAL`, whose handler must call `deliver`.
    """

    # Ignored by default, so one that arrives late harms nothing. SIGALRM is left to the jobs.
    SIGNAL: ClassVar[int | None] = getattr(signal, "SIGURG", None)

    deadlines: tuple[Deadline, ...] = ()
    cancelled = False
    armed = False
    """Whether the job's own code is on the stack, so that raising there is safe."""
    in_handle = False
    """Whether the middleware has let the job through to `handle`."""
    was_told = False
    """Whether the job's code has learnt that it must stop, and so may have cut its work short."""
    has_finished = False
    """Whether `handle` has returned without having been told to stop."""
    interrupted = False
    stack = ""
    cancel_task: Callable[[], object] | None = None
    """Set while the job's thread waits for a task on the event loop."""
    has_cut_an_import = False
    """Whether it was stopped inside an import. Python keeps the submodules that it had loaded, so
    importing the package again gives one with parts missing."""
    _cause: object = None
    _pending = False
    _thrown: BaseException | None = None
    _shields = 0

    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self.started = time.monotonic()

    def is_due(self) -> bool:
        return self.cancelled or self._is_overdue()

    def poke(self) -> None:
        """Stop the run if it is due. Called from another thread, perhaps too late to matter."""
        if self._notice() and not self.deliver_to_task():
            self.stack = _job_stack(sys._current_frames().get(self.thread))
            if self.SIGNAL and self.thread == threading.main_thread().ident:
                signal.pthread_kill(self.thread, self.SIGNAL)

    def throw(self, error: BaseException | None) -> None:
        """From any thread, have the job's code meet this error once. None takes that back."""
        self._thrown = error
        if error is not None and self.SIGNAL and self.thread == threading.main_thread().ident:
            signal.pthread_kill(self.thread, self.SIGNAL)

    def on_signal(self) -> None:
        """Stop the run from a signal handler. During a long regex, no other thread can `poke`."""
        if self._notice() and not self.deliver_to_task():
            self.stack = _job_stack(sys._getframe())
        self.deliver()

    def _must_stop(self) -> bool:
        """A cancellation that comes after `handle` is too late: the middleware may finish."""
        return (self.cancelled and not self.has_finished) or self._is_overdue()

    def _is_overdue(self) -> bool:
        return any(each.at <= time.monotonic() for each in self.deadlines)

    def _notice(self) -> bool:
        """Make a stop pending, once for each cause: a second one would cut clean-up short."""
        due = [each.at for each in self.deadlines if each.at <= time.monotonic()]
        cause = "cancelled" if self.cancelled else min(due, default=None)
        if cause is None or cause == self._cause:
            return False
        self._cause, self.stack = cause, ""
        self.interrupted = self._pending = True
        return True

    def deliver_to_task(self) -> bool:
        cancel = self.cancel_task
        if cancel is None or not self._pending or not self._must_stop():
            return False
        self._pending = False
        cancel()
        return True

    def deliver(self) -> None:
        """Raise on the job's thread if a stop is waiting, and this is a safe place for it."""
        if self._thrown is not None and self.armed and not self._shields:
            error, self._thrown = self._thrown, None
            raise error
        if not (self._pending and self.armed) or self._shields:
            return
        if self._must_stop() and not is_about_to_exit():
            self._pending, self.was_told = False, True
            self.has_cut_an_import |= _is_importing()
            raise Interrupt

    def setup_wait(self) -> contextlib.AbstractContextManager[None]:
        """Enclose a wait for the database. Before `handle`, it does not count against timeouts."""
        if self.in_handle or not self.deadlines or self.is_due():
            return contextlib.nullcontext()
        return postponing(self)

    def shield(self) -> contextlib.AbstractContextManager[None]:
        """Hold back an interrupt while kernel code that must not be cut short runs."""
        return self._with_shields(self._shields + 1)

    def unshield(self) -> contextlib.AbstractContextManager[None]:
        """Lift the innermost shield, to run the job's code from within kernel code."""
        return self._with_shields(self._shields - 1)

    @contextlib.contextmanager
    def _with_shields(self, count: int) -> Iterator[None]:
        if threading.get_ident() != self.thread:
            yield  # Only the job's own thread is ever interrupted.
            return
        outside, self._shields = self._shields, count
        try:
            yield
        finally:
            self._shields = outside
        self.deliver()


def _is_importing() -> bool:
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in frames)


def _job_stack(frame: FrameType | None) -> str:
    """Describe a stack without the kernel's frames, which say nothing about the job."""
    frames = traceback.extract_stack(frame) if frame else ()
    return "".join(traceback.format_list([f for f in frames if not is_kernel_file(f.filename)]))

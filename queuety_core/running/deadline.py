"""A block of a job's code that must end in time."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import NamedTuple, Protocol

from queuety_core.base.errors import JobTimeout


class TimeLimit(NamedTuple):
    """When a deadline passes, on the monotonic clock, and how many seconds it allowed."""

    at: float
    length: float

    @property
    def message(self) -> str:
        return f"The job ran past its limit of {self.length:g} s."


class Stoppable(Protocol):
    """What a deadline needs of its run's `Stopper`."""

    deadlines: tuple["Deadline", ...]
    cancelled: bool
    stack: str

    def shield(self) -> contextlib.AbstractContextManager[None]: ...


class Deadline:
    """Turns the interrupt that its passing causes into `JobTimeout`.

    An interrupt can land between any two calls, and a generator-based context manager could be
    cut short before its clean-up began. That is why this is a class.
    """

    at = math.inf
    """When it passes, on the monotonic clock. Infinite outside the block."""

    def __init__(
        self, stopper: Stoppable, length: float, tell: Callable[[TimeLimit | None], None]
    ) -> None:
        self._stopper = stopper
        self._length = length
        self._tell = tell

    def __enter__(self) -> None:
        try:
            self.at = time.monotonic() + self._length
            self._publish(self)
        except BaseException as error:
            self.__exit__(None, error, None)
            raise

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        # This comes before any call: from here on, this deadline causes no interrupt.
        at, self.at = self.at, math.inf
        stopper = self._stopper
        self._publish()
        if at > time.monotonic() or stopper.cancelled or isinstance(error, KeyboardInterrupt):
            return
        if any(outer.at < at for outer in stopper.deadlines):
            return  # The earlier deadline's interrupt must go on outwards.
        timeout = JobTimeout(TimeLimit(at, self._length).message)
        if stopper.stack:
            timeout.add_note(f"At its deadline, the job was here:\n{stopper.stack}")
        raise timeout from error

    def _publish(self, *added: "Deadline") -> None:
        stopper = self._stopper
        with stopper.shield():
            still_open = [each for each in (*stopper.deadlines, *added) if each.at < math.inf]
            stopper.deadlines = tuple(still_open)
            limits = [TimeLimit(each.at, each._length) for each in still_open]
            self._tell(min(limits) if limits else self._limit_afterwards())

    def _limit_afterwards(self) -> TimeLimit | None:
        return None


class RunDeadline(Deadline):
    """The deadline of a whole run, which also limits the making of its outcome.

    That calls the job's code too: an exception's `__str__`, a local's `__del__`, a backoff
    function. An interrupt there would be swallowed, or would lose the outcome. So the host is left
    with a limit that only a kill enforces. It starts afresh, since the first may be used up.
    """

    def _limit_afterwards(self) -> TimeLimit | None:
        is_postponed = self.at < math.inf
        return None if is_postponed else TimeLimit(time.monotonic() + self._length, self._length)


@contextlib.contextmanager
def postponing(stopper: Stoppable) -> Iterator[None]:
    """Put off the run's deadlines, of which it must have some, by the time that the block takes."""
    with stopper.shield():
        halted, began = stopper.deadlines, time.monotonic()
        stopper.deadlines = ()
        halted[0]._publish()
        try:
            yield
        finally:
            waited = time.monotonic() - began
            for each in halted:
                each.at += waited
            halted[0]._publish(*halted)


def is_about_to_exit() -> bool:
    """Whether this thread was interrupted on its way into `Deadline.__exit__`."""
    code = Deadline.__exit__.__code__
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code is not code:
        frame = frame.f_back
    return frame is not None and frame.f_locals["self"].at < math.inf

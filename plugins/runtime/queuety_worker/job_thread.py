"""How a running job reaches its supervisor."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from queuety_core import Claim, Message, Pipeline, Run, Stopper, TimeLimit
from queuety_worker import messages
from queuety_worker.replies import Replies
from queuety_worker.turnstile import Turnstile

T = TypeVar("T")


class Process(Protocol):
    """What a job's thread needs of its runner."""

    answers: Replies[Any]
    pipeline: Pipeline
    turnstile: Turnstile
    at_exit: list[Callable[[], None]]
    is_forked: bool
    is_serial: bool
    looks_ahead: bool

    def report(self, message: tuple[Any, ...]) -> None: ...
    def upcoming(self) -> list[messages.RunJob]: ...
    def read_feed(self) -> bool: ...
    def running(self) -> Collection[int]: ...


class RunnerHost:
    """The `Host` of the jobs that one of a runner's threads runs.

    Beyond that protocol, it shows the jobs that were fed behind the running one, so that a plugin
    can ask for all of them in one commit. A job's `serial` is its place in the runner's line.
    """

    serial = 0
    claim: Claim | None = None
    stopper: Stopper | None = None
    bundled: Collection[tuple[int, int]] = ()
    """While the thread runs a bundle, the keys of its claims."""

    def __init__(self, runner: Process) -> None:
        self._runner = runner

    @property
    def is_serial(self) -> bool:
        """Whether this thread runs all of the runner's jobs, one after another."""
        return self._runner.is_serial

    @property
    def may_preview(self) -> bool:
        """False once a preview has ended one of the worker's runners."""
        return self._runner.looks_ahead

    def is_running(self, claim: Claim) -> bool:
        """False if the caller has outlived that job, is a fork of it, or is only a preview."""
        return self._may_speak(claim[:2])

    def running(self) -> Collection[int]:
        """Return the serials of the jobs that the runner is running."""
        return self._runner.running()

    def upcoming(self, after: int = 0) -> Iterator[tuple[int, Claim]]:
        """Yield the jobs that were fed and had not started at the call. Some may be taken back."""
        return ((n, Claim._make(fields)) for n, fields, _ in self._runner.upcoming() if n > after)

    def look_further(self) -> bool:
        """Let `upcoming` show the jobs that were fed lately, and return whether there are any."""
        return self.is_serial and not self._runner.is_forked and self._runner.read_feed()

    @contextlib.contextmanager
    def asking_for_many(self, lock: threading.Lock) -> Iterator[None]:
        """Hold a lock under which threads ask for many jobs. A wait for it makes no job slow."""
        serial, askers, must_wait = self.serial, self._runner.turnstile.askers, lock.locked()
        askers[serial] = began = time.monotonic()
        try:
            with lock:
                if must_wait:
                    self._runner.report((messages.WAITED, serial, time.monotonic() - began))
                yield
        finally:
            askers.pop(serial, None)

    def begin_previews(self) -> None:
        """Say that until the next `ask`, a crash or a hang is no fault of the running job."""
        self._runner.report((messages.LOOKING_AHEAD, self.serial))

    def preview(self, claim: Claim, look: Callable[[Run, Any], T]) -> T | None:
        """As `Pipeline.preview`. A host without a job refuses whatever `middleware()` may ask."""
        return self._runner.pipeline.preview(claim, RunnerHost(self._runner), look)

    def at_exit(self, call: Callable[[], None]) -> None:
        """Have a function called when the runner exits in good order. It may still `send`."""
        self._runner.at_exit.append(call)

    def deliver(self) -> None:
        if self.stopper:
            self.stopper.on_signal()

    def send(self, message: Message) -> None:
        if self._may_speak(message.claim):
            self._runner.report((messages.SEND, message[:]))

    def ask(self, questions: Sequence[Message], shared_since: float | None = None) -> Sequence[Any]:
        """With `shared_since`, the time since then is spent for many jobs, and makes none slow."""
        if not self._may_speak(questions[0].claim):
            return [None] * len(questions)
        with self._runner.answers.expecting() as expected:
            plain = [each[:] for each in questions]
            self._runner.report((messages.ASK, expected.number, self.serial, plain, shared_since))
            answers: Sequence[Any] = self._runner.answers.wait(expected)
        return answers

    def ask_ahead(self, questions: Sequence[Message]) -> Callable[[], Sequence[Any]]:
        """Ask without waiting. Return what waits for the answers, which a later job may call."""
        if not self._may_speak(questions[0].claim):
            return lambda: [None] * len(questions)
        expected, plain = self._runner.answers.expect(), [each[:] for each in questions]
        self._runner.report((messages.ASK, expected.number, self.serial, plain, None))

        def wait() -> Sequence[Any]:
            began = time.monotonic()
            answers: Sequence[Any] = self._runner.answers.wait(expected)
            self._runner.report((messages.WAITED, self.serial, time.monotonic() - began))
            return answers

        return wait

    def unsent(self, claim: Claim) -> Sequence[Message]:
        if not (serial := self._serial_of(claim)):
            return ()
        with self._runner.answers.expecting() as expected:
            self._runner.report((messages.UNSENT, expected.number, serial))
            return expected.future.result() or ()  # It needs no write, so no lock can hold it up.

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        if serial := self._serial_of(claim):
            self._runner.report((messages.PROGRESS, serial, fraction, message))

    def set_deadline(self, claim: Claim, deadline: TimeLimit | None) -> None:
        if serial := self._serial_of(claim):
            self._runner.report((messages.DEADLINE, serial, deadline))

    def _may_speak(self, key: tuple[int, int] | None) -> bool:
        """Not if the caller has outlived its job, or is a fork, which would garble the pipe."""
        claim = self.claim
        return (
            key is None or (claim is not None and key == claim[:2]) or key in self.bundled
        ) and not self._runner.is_forked

    def _serial_of(self, claim: Claim) -> int | None:
        serial = self.serial  # Read first: the next job sets its claim before its serial number.
        return serial if self._may_speak(claim[:2]) else None

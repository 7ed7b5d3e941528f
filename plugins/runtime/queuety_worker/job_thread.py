"""How a running job reaches its supervisor."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from queuety_core.model.rows import Claim
from queuety_core.model.slots import Answer, NotClaimed, Release, Take
from queuety_core.model.streams import Append
from queuety_core.running.deadline import TimeLimit
from queuety_core.running.stopper import Stopper
from queuety_worker import messages

if TYPE_CHECKING:
    from queuety_worker.runner import Runner


class JobThread:
    """The `Host` of the jobs that one thread runs: it passes their requests to the supervisor."""

    serial = 0
    claim: Claim | None = None
    stopper: Stopper | None = None

    def __init__(self, runner: "Runner") -> None:
        self._runner = runner

    def deliver(self) -> None:
        if self.stopper:
            self.stopper.on_signal()

    def take(self, request: Take) -> Answer:
        serial = self._serial_of(request.claim)
        return self._runner.slots.take(serial, request) if serial else NotClaimed()

    def release(self, request: Release) -> None:
        if serial := self._serial_of(request.claim):
            self._runner.slots.release(serial, request)

    def append(self, claim: Claim, entry: Append) -> None:
        self._send(claim, messages.APPEND, entry[:])

    def flush(self, claim: Claim) -> None:
        self._ask(claim, messages.FLUSH)

    def unstored(self, claim: Claim) -> Sequence[Append]:
        return self._ask(claim, messages.UNSTORED) or ()

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        self._send(claim, messages.PROGRESS, fraction, message)

    def set_deadline(self, claim: Claim, deadline: TimeLimit | None) -> None:
        self._send(claim, messages.DEADLINE, deadline)

    def _ask(self, claim: Claim, kind: int) -> Any:
        if not (serial := self._serial_of(claim)):
            return None
        with self._runner.answers.expecting() as expected:
            self._runner.report((kind, expected.number, serial))
            if kind == messages.FLUSH:
                return self._runner.answers.wait(expected)
            return expected.future.result()  # It needs no write, so no lock can hold it up.

    def _send(self, claim: Claim, kind: int, *details: object) -> None:
        if serial := self._serial_of(claim):
            self._runner.report((kind, serial, *details))

    def _serial_of(self, claim: Claim) -> int | None:
        """Return the job's serial number, unless the caller has outlived it, or is a forked copy.

        Two processes that wrote to the pipe at once would garble it.
        """
        serial = self.serial  # Read first: the next job sets its claim before its serial number.
        return serial if claim is self.claim and not self._runner.is_forked else None

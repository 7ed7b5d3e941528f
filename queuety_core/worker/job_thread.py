"""How a running job reaches its supervisor."""

import time
from typing import TYPE_CHECKING

from queuety_core.model.rows import Claim
from queuety_core.model.slots import Answer, NoRoom, NotClaimed, Release, Take
from queuety_core.running.deadline import TimeLimit
from queuety_core.running.stopper import Stopper
from queuety_core.worker import messages

if TYPE_CHECKING:
    from queuety_core.worker.runner import Runner

_REFUSAL_MEMORY = 0.05


class JobThread:
    """The `Host` of the jobs that one thread runs: it passes their requests to the supervisor."""

    serial = 0
    claim: Claim
    stopper: Stopper | None = None

    def __init__(self, runner: "Runner") -> None:
        self._runner = runner

    def deliver(self) -> None:
        if self.stopper:
            self.stopper.on_signal()

    def take(self, request: Take) -> Answer:
        # A job may always park, because parking checks for room. So for a moment after a refusal,
        # the backlog behind it parks without asking, which is quick and keeps its order.
        refused, now = self._runner.refused_until, time.monotonic()
        for slot in request.slots if request.claim.wait_key is None else ():
            if slot.waits and refused.get(slot.key, 0) > now:
                return NoRoom(slot.key)
        # Several threads of one job may ask at once, so each request has a number of its own.
        with self._runner.answers.expecting() as expected:
            details = (expected.number, request.slots, request.holds)
            if not self._send(request.claim, messages.TAKE, *details):
                return NotClaimed()
            answer = expected.future.result()
        if isinstance(answer, NoRoom):
            recent = {key: until for key, until in refused.items() if until > now}
            self._runner.refused_until = recent | {answer.key: now + _REFUSAL_MEMORY}
        return answer

    def release(self, request: Release) -> None:
        self._send(request.claim, messages.RELEASE, request.key)

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        self._send(claim, messages.PROGRESS, fraction, message)

    def set_deadline(self, claim: Claim, deadline: TimeLimit | None) -> None:
        self._send(claim, messages.DEADLINE, deadline)

    def _send(self, claim: Claim, kind: int, *details: object) -> bool:
        """Report for the job, unless the caller has outlived it, or is a forked copy.

        Two processes that wrote to the pipe at once would garble it.
        """
        serial = self.serial  # Read first: the next job sets its claim before its serial number.
        if is_current := claim is self.claim and not self._runner.is_forked:
            self._runner.report((kind, serial, *details))
        return is_current

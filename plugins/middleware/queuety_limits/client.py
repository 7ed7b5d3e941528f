"""Gets slots for a runner's jobs."""

import math
import threading
import time
from collections.abc import Collection, Sequence
from typing import Any, Protocol

from queuety_core.model.rows import Claim
from queuety_core.model.slots import Answer, Granted, NoRoom, Release, Slot, Take
from queuety_worker import messages
from queuety_worker.messages import RunJob, SlotRequest
from queuety_worker.replies import Replies
from queuety_worker.slots.rate_blocks import RateBlocks
from queuety_worker.slots.reservations import Reservations

_REFUSAL_MEMORY = 0.05
_ACTIVE_SECONDS = 2.0

_TURN_SECONDS = 0.02
"""How long one runner may keep a lock that others wait for, by running its waiters in a row."""
_FEWEST_SUCCESSORS = 8
_MOST_SUCCESSORS = 200


class Jobs(Protocol):
    """What the client needs to know of its runner."""

    def report(self, message: tuple[Any, ...]) -> None: ...
    def upcoming(self) -> list[RunJob]: ...
    def running(self) -> Collection[int]: ...
    def declares_holds(self, claim: Claim) -> bool: ...
    def expected_holds(self, claim: Claim) -> list[Slot]: ...


class SlotClient:
    """Asks the supervisor. A commit for each job is slow, so quick jobs are asked for together."""

    def __init__(self, jobs: Jobs, answers: Replies[Any], is_serial: bool) -> None:
        self._jobs = jobs
        self._answers = answers
        self._blocks = RateBlocks(lambda refunds: jobs.report((messages.REFUND, refunds)))
        self._reservations = Reservations(jobs.expected_holds, is_serial)
        self._batching = threading.Lock()
        """Held while asking for a batch, which the other threads' jobs are likely to be in."""
        self._listing = threading.Lock()
        """Keeps a job's lists of keys in order on their way to its row."""
        self._refusals: dict[str, tuple[NoRoom, float]] = {}
        """Per key, the last refusal, and until when it stands for other jobs."""
        self._active_until = 0.0
        self._shared_key, self._shared_since, self._shared_times = "", 0.0, 0

    @property
    def needs_ticks(self) -> bool:
        return time.monotonic() < self._active_until

    def take(self, serial: int, request: Take) -> Answer:
        slots = tuple(request.slots)
        if not slots[0].owned:
            return self._spend(serial, request, slots)
        if self._jobs.declares_holds(request.claim):
            return self._hold(serial, request, slots[0])
        return self._recent_refusal(request) or self._ask(serial, request)[0]

    def release(self, serial: int, request: Release) -> None:
        successors = 0
        if request.key == self._shared_key:
            fit = int(_TURN_SECONDS / max(time.monotonic() - self._shared_since, 1e-6))
            fit = min(fit, _MOST_SUCCESSORS, _FEWEST_SUCCESSORS + 2 * self._shared_times)
            successors = fit if fit >= _FEWEST_SUCCESSORS else 0
        may_wait = self._reservations.leave(serial, request.key)
        self._jobs.report((messages.RELEASE, serial, request.key, successors, may_wait))

    def tick(self) -> None:
        """Do what the passing of time calls for. The job threads may all be busy."""
        self._blocks.expire(now := time.monotonic())
        for serial in self._reservations.to_confirm(now):
            with self._listing:
                confirmation = SlotRequest(serial, (), self._reservations.holds_of(serial, ()))
                self._jobs.report((messages.TAKE, 0, [confirmation], None))

    def close(self) -> None:
        self._blocks.expire()

    def _spend(self, serial: int, request: Take, slots: tuple[Slot, ...]) -> Answer:
        # A woken job must ask, so that the room which was kept for it is given up.
        if request.claim.wait_key is not None or any(slot.cost is not None for slot in slots):
            return self._recent_refusal(request) or self._ask(serial, request)[0]
        if self._blocks.use(slots):
            return Granted()
        if refusal := self._recent_refusal(request):
            return refusal
        may_batch = self._blocks.is_worth_asking(slots)
        if not (may_batch and self._jobs.upcoming()):
            return self._ask_for_block(serial, request, 0, may_batch)
        with self._batching:
            if self._blocks.use(slots):
                return Granted()
            return self._ask_for_block(serial, request, self._blocks.next_size(slots), True)

    def _ask_for_block(self, serial: int, request: Take, extra: int, may_batch: bool) -> Answer:
        began = time.monotonic() if may_batch else None
        answer = self._ask(serial, request._replace(extra=extra), batch_began=began)[0]
        if isinstance(answer, Granted):
            self._blocks.add(tuple(request.slots), extra, answer.extras)
        return answer

    def _hold(self, serial: int, request: Take, slot: Slot) -> Answer:
        began, reservations = time.monotonic(), self._reservations
        with self._batching:
            answer = reservations.use(serial, slot)
            answer = self._recent_refusal(request) if answer is None else answer
            if answer is None and (upcoming := reservations.unplanned(self._jobs.upcoming())):
                reservations.forget_passed(serial, self._jobs.running())
                self._jobs.report((messages.LOOKING_AHEAD, serial))
                early = reservations.plan(request.claim, slot, upcoming)
                answer, *others = self._ask(serial, request, early, batch_began=began)
                reservations.add(early, others)
        if answer is None:
            answer = self._ask(serial, request, batch_began=began)[0]
        if isinstance(answer, Granted) and reservations.can_share(slot):
            self._shared_times = self._shared_times + 1 if slot.key == self._shared_key else 0
            self._shared_key, self._shared_since = slot.key, time.monotonic()
        return answer

    def _recent_refusal(self, request: Take) -> NoRoom | None:
        # A job may always park, because parking checks for room. So for a moment after a refusal,
        # the backlog behind it parks without asking, which is quick and keeps its order.
        for slot in request.slots if self._refusals and not request.claim.wait_key else ():
            refusal, until = self._refusals.get(slot.key, (None, 0.0))
            if refusal and until > time.monotonic() and refusal.lets_park(slot):
                return NoRoom(slot.key)
        return None

    def _ask(
        self,
        serial: int,
        request: Take,
        early: Sequence[SlotRequest] = (),
        *,
        batch_began: float | None = None,
    ) -> list[Answer]:
        # Several threads may ask at once, so each request has a number of its own.
        self._active_until = math.inf
        with self._answers.expecting() as expected:
            with self._listing:
                holds = self._reservations.holds_of(serial, request.holds)
                own = SlotRequest(serial, request.slots, holds, request.extra)
                self._jobs.report((messages.TAKE, expected.number, [own, *early], batch_began))
            try:
                answers: list[Answer] = self._answers.wait(expected)
            finally:
                self._active_until = (now := time.monotonic()) + _ACTIVE_SECONDS
        if isinstance(refusal := answers[0], NoRoom):
            recent = {key: last for key, last in self._refusals.items() if last[1] > now}
            self._refusals = recent | {refusal.key: (refusal, now + _REFUSAL_MEMORY)}
        return answers

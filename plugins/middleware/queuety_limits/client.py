"""Gets slots for jobs. A commit for each is slow, so a runner asks for quick jobs together."""

import threading
import time
from collections.abc import Sequence

from queuety_core import Message, Queuety, Run
from queuety_limits.keys import CHANNEL
from queuety_limits.rate_blocks import RateBlocks
from queuety_limits.reservations import Early, Reservations
from queuety_limits.slots import Answer, Granted, NoRoom, Refund, Release, Slot, Take
from queuety_worker import RunnerHost

_ASK_LINGER = 0.001
_RELEASE_LINGER = 0.002
_REFUSAL_MEMORY = 0.05
_ACTIVE_SECONDS = 2.0
_TICK_SECONDS = 0.05

_TURN_SECONDS = 0.02
"""How long one runner may keep a lock that others wait for, by running its waiters in a row."""
_FEWEST_SUCCESSORS = 8
_MOST_SUCCESSORS = 200

_FROM_BLOCK = Granted()


def known_answer(run: Run, slots: tuple[Slot, ...]) -> Answer:
    """Return what an earlier request has settled for this job too, or None. It never waits."""
    if isinstance(host := run.host, RunnerHost) and host.is_running(run.claim):
        return run.app.part(_RunnerSlots).known_answer(run, host, slots)
    return None


def take(run: Run, slots: tuple[Slot, ...], request: Take) -> Answer:
    """Ask for the slots, which `request` describes."""
    if isinstance(run.host, RunnerHost):
        return run.app.part(_RunnerSlots).take(run, run.host, slots, request)
    answer: Answer = run.host.ask([_question(run.claim[:2], request)])[0]
    return answer


def release(run: Run, key: str) -> None:
    if isinstance(run.host, RunnerHost):
        run.app.part(_RunnerSlots).release(run, run.host, key)
    else:
        run.host.ask([Message(CHANNEL, run.claim[:2], Release(key), linger=0)])


def _question(claim: tuple[int, int], request: Take, linger: float = 0) -> Message:
    return Message(CHANNEL, claim, request, [claim, *(slot.key for slot in request.slots)], linger)


def _may_use_block(run: Run, slots: Sequence[Slot]) -> bool:
    """A woken job must ask, so that the room which was kept for it is given up."""
    return run.claim.wait_key is None and {slot.cost for slot in slots} == {None}


class _RunnerSlots:
    """What a runner has been promised or refused lately."""

    def __init__(self, app: Queuety) -> None:
        self._host: RunnerHost | None = None
        self._blocks = RateBlocks(self._refund)
        self._reservations = Reservations()
        self._declares_holds: dict[str, bool] = {}
        """Per name of a job that has held a lock, whether its middleware has `expected_holds`."""
        self._batching = threading.Lock()
        """Held while asking for a batch, which the other threads' jobs are likely to be in."""
        self._listing = threading.Lock()
        """Keeps a job's lists of keys in order on their way to its row."""
        self._refusals: dict[str, tuple[NoRoom, float]] = {}
        """Per key, the last refusal, and until when it stands for other jobs."""
        self._active_until, self._asked = 0.0, threading.Event()
        self._shared_key, self._shared_since, self._shared_times = "", 0.0, 0

    def known_answer(self, run: Run, host: RunnerHost, slots: tuple[Slot, ...]) -> Answer:
        if slots[0].owned:
            if answer := self._reservations.use(host, slots[0]):
                return self._noting_turn(host, slots[0], answer)
        elif _may_use_block(run, slots) and self._blocks.use(slots):
            return _FROM_BLOCK
        return self._recent_refusal(run, slots)

    def take(self, run: Run, host: RunnerHost, slots: tuple[Slot, ...], request: Take) -> Answer:
        if not host.is_running(run.claim):
            return None
        if slots[0].owned:
            return self._hold(run, host, slots, request)
        if not _may_use_block(run, slots):
            return self._ask(run, host, request)[0]
        may_batch = self._blocks.is_worth_asking(slots)
        if not (may_batch and (self._batching.locked() or any(host.upcoming()))):
            return self._ask_for_block(run, host, slots, request, may_batch)
        with host.asking_for_many(self._batching):
            return self.known_answer(run, host, slots) or self._ask_for_block(
                run, host, slots, request._replace(extra=self._blocks.next_size(slots)), True
            )

    def release(self, run: Run, host: RunnerHost, key: str) -> None:
        if not host.is_running(run.claim):
            return
        successors = 0
        if key == self._shared_key:
            fit = int(_TURN_SECONDS / max(time.monotonic() - self._shared_since, 1e-6))
            fit = min(fit, _MOST_SUCCESSORS, _FEWEST_SUCCESSORS + 2 * self._shared_times)
            successors = fit if fit >= _FEWEST_SUCCESSORS else 0
        message = Message(CHANNEL, run.claim[:2], Release(key, successors), (key,))
        may_wait = self._reservations.leave(host.serial, key)
        host.send(message if may_wait else message._replace(linger=_RELEASE_LINGER))

    def _ask_for_block(
        self, run: Run, host: RunnerHost, slots: tuple[Slot, ...], request: Take, may_batch: bool
    ) -> Answer:
        began = time.monotonic() if may_batch else None
        answer = self._ask(run, host, request, shared_since=began)[0]
        if isinstance(answer, Granted):
            self._blocks.add(slots, request.extra, answer.extras)
        return answer

    def _hold(self, run: Run, host: RunnerHost, slots: tuple[Slot, ...], request: Take) -> Answer:
        if (declares := self._declares_holds.get(run.claim.name)) is None:
            declares = any(hasattr(layer, "expected_holds") for layer in run.middleware)
            self._declares_holds[run.claim.name] = declares
        if not (declares and host.may_preview):
            return self._ask(run, host, request)[0]
        (slot,), reservations = slots, self._reservations
        with host.asking_for_many(self._batching):
            if known := self.known_answer(run, host, slots):
                return known
            began = time.monotonic()
            early = reservations.plan(host, run.claim.id, slot, self._declares_holds)
            if early is not None:
                answer, *others = self._ask(run, host, request, early, shared_since=began)
                reservations.add(early, others)
        if early is None:
            answer = self._ask(run, host, request, shared_since=began)[0]
        return self._noting_turn(host, slot, answer)

    def _noting_turn(self, host: RunnerHost, slot: Slot, answer: Answer) -> Answer:
        if isinstance(answer, Granted) and self._reservations.can_share(host, slot):
            self._shared_times = self._shared_times + 1 if slot.key == self._shared_key else 0
            self._shared_key, self._shared_since = slot.key, time.monotonic()
        return answer

    def _recent_refusal(self, run: Run, slots: Sequence[Slot]) -> NoRoom | None:
        # A job may always park, because parking checks for room. So for a moment after a refusal,
        # the backlog behind it parks without asking, which is quick and keeps its order.
        for slot in slots if self._refusals and not run.claim.wait_key else ():
            refusal, until = self._refusals.get(slot.key, (None, 0.0))
            if refusal and until > time.monotonic() and refusal.lets_park(slot):
                return NoRoom(slot.key)
        return None

    def _ask(
        self,
        run: Run,
        host: RunnerHost,
        request: Take,
        early: Sequence[Early] = (),
        *,
        shared_since: float | None = None,
    ) -> Sequence[Answer]:
        with self._listing:
            request = request._replace(
                holds=self._reservations.holds_of(host.serial, request.holds)
            )
            self._keep_ticking(host)
        linger = 0 if early or request.extra else _ASK_LINGER  # A batch has shared its commit.
        others = [_question(each.claim, each.take) for each in early]
        try:
            answers = host.ask([_question(run.claim[:2], request, linger), *others], shared_since)
        finally:
            self._active_until = (now := time.monotonic()) + _ACTIVE_SECONDS
            self._asked.set()
        if isinstance(refusal := answers[0], NoRoom):
            recent = {key: last for key, last in self._refusals.items() if last[1] > now}
            self._refusals = recent | {refusal.key: (refusal, now + _REFUSAL_MEMORY)}
        return answers

    def _refund(self, refunds: Sequence[Refund]) -> None:
        if host := self._host:
            for refund in refunds:
                host.send(Message(CHANNEL, None, refund, (refund.key,), _RELEASE_LINGER))

    def _keep_ticking(self, host: RunnerHost) -> None:
        if not self._host:
            threading.Thread(target=self._tick, name="queuety-limits", daemon=True).start()
            self._host = host
            host.at_exit(self._blocks.expire)

    def _tick(self) -> None:
        """Do what the passing of time calls for. The job threads may all be busy."""
        while self._asked.wait():
            self._asked.clear()
            while time.monotonic() < self._active_until:
                time.sleep(_TICK_SECONDS)
                self._blocks.expire(now := time.monotonic())
                with self._listing:
                    for host, claim, holds in self._reservations.to_confirm(now):
                        host.send(_question(claim, Take((), holds)))

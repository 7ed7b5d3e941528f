"""The locks and rate limits of one run."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple, NoReturn

from queuety_core import Blocked, ClaimLost, Defer, Fail, Limit, Run, Skip, Wait, WhenBlocked
from queuety_limits import client
from queuety_limits.keys import MOST_LIMITS, costs_of, limit_key, line_key
from queuety_limits.reports import held_by
from queuety_limits.slots import Granted, NoRoom, Slot, Take, described, slot_for, waits_for_room

_SIBLING_PATIENCE = 60.0
_RESERVATION_PAUSE = 0.1


class TooCostly(Fail, Blocked):
    """It ends the job, but says nothing about the health of what the job would have called."""


class Spent(NamedTuple):
    """What the run last spent under a key, and when that lapses."""

    limit: Limit
    lapses_at: float


@dataclass
class _Hold:
    """A slot that the run owns, and how many `hold` blocks are inside it."""

    key: str
    thread: int
    blocks: int = 1


@dataclass
class _Block:
    """One `with hold(...)`. Code that it encloses or starts may enter the same hold again."""

    hold: _Hold
    is_open: bool = True


_enclosing: ContextVar[tuple[_Block, ...]] = ContextVar("queuety_holds", default=())


class RunSlots:
    """Asks the host for slots, and turns a refusal into what the limit's `when_blocked` says.

    The database knows only which job owns a slot. Which of the job's threads or tasks owns it is
    kept here, so that two of them cannot be inside one lock at once.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._claim = run.claim
        self._stopper = run.stopper
        self._asked: tuple[str, ...] = ()
        self._holds: dict[str, _Hold] = {}
        self._quotas: dict[str, Limit] = {}
        self.spent: dict[str, Spent] = {}
        self._lock = threading.RLock()
        """Requests go one at a time, because each lists all the keys asked for before it."""
        run.before_handle(self._take_quotas)

    @contextlib.contextmanager
    def hold(self, limit: Limit) -> Iterator[None]:
        block = _Block(self._acquire(limit))
        try:
            _enclosing.set((*(each for each in _enclosing.get() if each.is_open), block))
            yield
        finally:
            block.is_open = False
            with self._stopper.shield(), self._lock:
                block.hold.blocks -= 1
                if not block.hold.blocks:
                    del self._holds[block.hold.key]
                    client.release(self._run, block.hold.key)

    def spend(self, limit: Limit) -> None:
        if self._stopper.in_handle:
            self._quotas.pop(limit.key, None)
            self._spend([limit])
        elif earlier := self._quotas.get(limit.key):
            # A start counts once under a key, and must satisfy the strictest who asked.
            costs = [each.cost for each in (earlier, limit) if each.cost is not None]
            strictest = limit if limit.capacity < earlier.capacity else earlier
            self._quotas[limit.key] = replace(strictest, cost=max(costs, default=None))
        else:
            self._quotas[limit.key] = limit

    def _take_quotas(self) -> None:
        """Take all that `spend` asked for in one request, so that none ever needs a refund."""
        if self._quotas:
            self._spend([*self._quotas.values()])

    def block(
        self,
        when_blocked: WhenBlocked,
        reason: str,
        error: Callable[[str], Exception],
        wait: Defer | Wait,
    ) -> NoReturn:
        if waits_for_room(when_blocked, bool(self._claim.begun)):
            raise wait
        raise Skip(reason) if when_blocked == "skip" else error(reason)

    def _acquire(self, limit: Limit) -> _Hold:
        slot = slot_for(limit, self._run, owned=True)
        key, thread = slot.key, threading.get_ident()
        give_up_at = time.monotonic() + _SIBLING_PATIENCE
        while True:
            with self._lock:
                if (hold := self._holds.get(key)) is None:
                    self._asked = tuple({*self._asked, key})
                    self._request([limit], (slot,))
                    return self._holds.setdefault(key, _Hold(key, thread))
                if any(each.hold is hold and each.is_open for each in _enclosing.get()):
                    hold.blocks += 1
                    return hold
            # Parking the job would only repeat this, so a thread waits here. A task cannot: it
            # would block the event loop, and with it the task that has the slot.
            may_wait = limit.when_blocked == "defer" and hold.thread != thread
            if not may_wait or self._stopper.is_due() or time.monotonic() > give_up_at:
                raise limit.error(
                    f"Another task or thread of this job holds {limit.label}. A job has one slot "
                    "under a key, so hold it once, around all of them."
                )
            time.sleep(0.002)

    def _spend(self, limits: Sequence[Limit]) -> None:
        self._request(limits, tuple([slot_for(it, self._run, owned=False) for it in limits]))

    def _request(self, limits: Sequence[Limit], slots: tuple[Slot, ...]) -> None:
        for limit in limits:
            if limit.cost and limit.cost > limit.capacity:
                raise TooCostly(f"Its cost of {limit.cost:,} can never fit {limit.label}.")
        run = self._run
        if (answer := client.known_answer(run, slots)) is None:
            request = Take([*map(described, slots, limits, repeat(run))], self._asked)
            with self._stopper.setup_wait(), self._stopper.shield(), self._lock:
                answer = client.take(run, slots, request)
        if isinstance(answer, Granted):
            for limit, lapses_at in zip(limits, answer.lapses_at, strict=False):
                self.spent[limit.key] = Spent(limit, lapses_at)
        elif answer is None:
            raise ClaimLost(f"Job {self._claim.id} has ended, or has been given to another worker.")
        else:
            self._refuse(limits[[slot.key for slot in slots].index(answer.key)], answer, limits)

    def _refuse(self, limit: Limit, answer: NoRoom, asked: Sequence[Limit]) -> NoReturn:
        is_spare = answer.has_original and not self._run.is_awaited
        when_blocked: WhenBlocked = "skip" if is_spare else limit.when_blocked
        if answer.is_reserved and not waits_for_room(when_blocked, bool(self._claim.begun)):
            raise Defer(
                _RESERVATION_PAUSE, "Its lock is reserved for a job that is about to start."
            )
        needed = self._needed(answer.key, asked)
        keys = sorted(needed)
        # The row has the first one's exact cost.
        keys.sort(key=lambda key: (needed[key] is None, limit.cost is None or key != answer.key))
        line = line_key({key: needed[key] for key in keys}, self._claim)
        note = f"It is waiting for {limit.label}."
        wait = Wait(line, note, waits_for="limit", cost=needed[keys[0]])
        reason = f"Blocked by {limit.label}{held_by(answer.holders)}."
        self.block(when_blocked, reason, limit.error, wait)

    def _needed(self, refused: str, asked: Sequence[Limit]) -> dict[str, int | None]:
        """Return the keys that could refuse the job when it is woken, with the costs it knows."""
        run, earlier = self._run, costs_of(self._claim.wait_key)
        limits = [*asked, *self._quotas.values()]
        for layer in run.middleware:
            for name in ("expected_holds", "expected_spends"):
                # A layer that cannot say meets the same trouble when it runs, and reports it then.
                with contextlib.suppress(Exception):
                    limits += getattr(layer, name)(run.job) if hasattr(layer, name) else ()
        has_begun = bool(self._claim.begun)
        keys = {limit_key(it.key) for it in limits if waits_for_room(it.when_blocked, has_begun)}
        # A lock that the job got at once may be its own alone, and would give it a line to itself.
        keys -= self._holds.keys()
        # Only its last wait shows what `handle` asks for. A limit that it has passed since may be
        # behind it for good, as in a finished step, unless it was woken for this one too.
        spent = [each.limit for each in self.spent.values()]
        passed = {*self._asked, *(limit_key(it.key) for it in spent)} - self._holds.keys()
        keys |= earlier.keys() if refused in earlier else earlier.keys() - passed
        known = {limit_key(it.key): it.cost for it in (*spent, *limits) if it.cost is not None}
        named = [refused, *sorted(keys - {refused})][:MOST_LIMITS]
        return {key: known.get(key, earlier.get(key)) for key in named}

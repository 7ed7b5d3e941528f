"""The locks and rate limits of one run."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NoReturn

from queuety_core.model.control import Defer, Skip, Wait
from queuety_core.model.rows import Claim
from queuety_core.model.slots import NoRoom, NotClaimed, Release, Take
from queuety_core.running.host import Host
from queuety_core.running.limits import Limit, WhenBlocked, as_when_blocked, slot_for
from queuety_core.running.run_database import claim_lost
from queuety_core.running.stopper import Stopper
from queuety_core.storage.why import held_by

_SIBLING_PATIENCE = 60.0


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

    def __init__(self, claim: Claim, host: Host, stopper: Stopper) -> None:
        self._claim = claim
        self._host = host
        self._stopper = stopper
        self._asked: tuple[str, ...] = ()
        self._holds: dict[str, _Hold] = {}
        self._quotas: dict[str, Limit] = {}
        self._lock = threading.RLock()
        """Requests go one at a time, because each lists all the keys asked for before it."""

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
                    self._host.release(Release(self._claim, block.hold.key))

    def spend(self, limit: Limit) -> None:
        if self._stopper.in_handle:
            self._quotas.pop(limit.key, None)
            self._take([limit], owned=False)
        # A start counts once under a key, and must satisfy the strictest who asked.
        elif limit.key not in self._quotas or limit.capacity < self._quotas[limit.key].capacity:
            self._quotas[limit.key] = limit

    def take_quotas(self) -> None:
        """Take all that `spend` asked for in one request, so that none ever needs a refund."""
        if self._quotas:
            self._take([*self._quotas.values()], owned=False)

    def block(
        self,
        when_blocked: WhenBlocked,
        reason: str,
        error: Callable[[str], Exception],
        wait: Defer | Wait,
    ) -> NoReturn:
        if self._waits(as_when_blocked(when_blocked)):
            raise wait
        raise Skip(reason) if when_blocked == "skip" else error(reason)

    def _acquire(self, limit: Limit) -> _Hold:
        key, thread = slot_for(limit, owned=True, waits=False).key, threading.get_ident()
        give_up_at = time.monotonic() + _SIBLING_PATIENCE
        while True:
            with self._lock:
                if (hold := self._holds.get(key)) is None:
                    self._asked = tuple({*self._asked, key})
                    self._take([limit], owned=True)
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

    def _waits(self, when_blocked: WhenBlocked) -> bool:
        # Skipping a job that has run in part would leave its work half done.
        return when_blocked == "defer" or (when_blocked == "skip" and bool(self._claim.begun))

    def _take(self, limits: Sequence[Limit], *, owned: bool) -> None:
        slots = [slot_for(lim, owned=owned, waits=self._waits(lim.when_blocked)) for lim in limits]
        with self._stopper.setup_wait(), self._stopper.shield(), self._lock:
            answer = self._host.take(Take(self._claim, slots, self._asked))
        if isinstance(answer, NotClaimed):
            raise claim_lost(self._claim)
        if isinstance(answer, NoRoom):
            limit = limits[[slot.key for slot in slots].index(answer.key)]
            wait = Wait(answer.key, f"It is waiting for {limit.label}.")
            reason = f"Blocked by {limit.label}{held_by(answer.holders)}."
            self.block(limit.when_blocked, reason, limit.error, wait)

"""The locks and rate limits of one run."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from queuety_core.model.control import Defer, Skip, Wait
from queuety_core.model.rows import Claim
from queuety_core.model.slots import NoRoom, NotClaimed, Release, Take
from queuety_core.running.host import Host
from queuety_core.running.limits import Limit, WhenBlocked, as_when_blocked, slot_for
from queuety_core.running.run_database import claim_lost
from queuety_core.running.stopper import Stopper
from queuety_core.storage.why import held_by


class RunSlots:
    """Asks the host for slots, and turns a refusal into what the limit's `when_blocked` says."""

    def __init__(self, claim: Claim, host: Host, stopper: Stopper) -> None:
        self._claim = claim
        self._host = host
        self._stopper = stopper
        self._asked: tuple[str, ...] = ()
        self._held: tuple[str, ...] = ()
        self._quotas: dict[str, Limit] = {}

    @contextlib.contextmanager
    def hold(self, limit: Limit) -> Iterator[None]:
        key = slot_for(limit, owned=True, waits=False).key
        if key in self._held:
            yield
            return
        self._asked = tuple({*self._asked, key})
        self._take([limit], owned=True)
        outer = self._held
        try:
            self._held = (*outer, key)
            yield
        finally:
            self._held = outer
            with self._stopper.shield():
                self._host.release(Release(self._claim, key))

    def spend(self, limit: Limit) -> None:
        # A start counts once under a key, and must satisfy the strictest who asked.
        if limit.key not in self._quotas or limit.capacity < self._quotas[limit.key].capacity:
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

    def _waits(self, when_blocked: WhenBlocked) -> bool:
        # Skipping a job that has run in part would leave its work half done.
        return when_blocked == "defer" or (when_blocked == "skip" and bool(self._claim.begun))

    def _take(self, limits: Sequence[Limit], *, owned: bool) -> None:
        slots = [slot_for(lim, owned=owned, waits=self._waits(lim.when_blocked)) for lim in limits]
        with self._stopper.setup_wait(), self._stopper.shield():
            answer = self._host.take(Take(self._claim, slots, self._asked))
        if isinstance(answer, NotClaimed):
            raise claim_lost(self._claim)
        if isinstance(answer, NoRoom):
            limit = limits[[slot.key for slot in slots].index(answer.key)]
            wait = Wait(answer.key, f"It is waiting for {limit.label}.")
            reason = f"Blocked by {limit.label}{held_by(answer.holders)}."
            self.block(limit.when_blocked, reason, limit.error, wait)

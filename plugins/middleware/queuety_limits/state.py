"""The rules of one lock or rate limit: who may take a slot, and which waiting jobs to wake.

A lock's slots belong to claims. A rate limit's belong to nobody, and only lapse.
"""

from queuety_core import PARKED, Cells, Claim, Query, Transaction
from queuety_limits.costs import Costs, rank_of
from queuety_limits.lapse_times import LapseTimes
from queuety_limits.slots import BLOCK_SECONDS, Refund, Slot
from queuety_limits.stored import StoredCosts, StoredLimit

_PROMISE_SECONDS = 1.0
_MOST_WOKEN = 1000
_MOST_WOKEN_BY_COST = 100

_LEAST_ROOM_AFTER_EXTRAS = 1000
"""Unused extra slots come back within a moment, in which single jobs could not fill this room."""


class LimitState:
    """One transaction's working copy of a limit. `save` writes it back."""

    may_wake = False
    """Whether room appeared or a job parked, so that waiters must be considered."""
    successors = 0
    """How many waiters to wake for a free lock, if a runner can run that many in a row."""

    def __init__(self, cells: Cells, key: str, now: float) -> None:
        self._cells = cells
        self._now = now
        self.key = key
        self.state = state = StoredLimit.parse(cells.cell(key).value)
        self._lapses = LapseTimes(cells, key, state, now)
        self._costs = Costs(state.costs, now) if state.costs else None
        state.holders = {
            job: held for job, held in state.holders.items() if held[1] is None or held[1] > now
        }
        if state.promised_until <= now:
            state.promised = 0
            if self._costs:
                self._costs.state.promised = {}

    @property
    def closed_until(self) -> float | None:
        return self._costs.state.closed_until if self._costs and self._costs.is_closed else None

    def room(self, wanted: int) -> int:
        """Return the free room. Past `wanted`, it may be more than this says."""
        rest = self.state.capacity - len(self.state.holders)
        rest -= self._costs.used if self._costs else 0
        return rest - self._lapses.count(rest - wanted)

    def admits(self, slot: Slot, claim: Claim, follows: int | None = None) -> bool:
        state, cost = self.state, 1 if slot.cost is None else slot.cost
        state.describe(slot)
        if slot.owned and str(claim.id) in state.holders:
            return True
        # If a woken job had to queue again at its other limits, two limits could pass it to and
        # fro for ever. So a job that any key has woken may pass the waiters of all.
        must_queue = slot.waits and claim.wait_key is None
        if must_queue and state.waiting:
            return False
        if str(follows) in state.holders:
            return True
        if self._costs:
            if self._costs.is_closed:
                return False
            cost += self._costs.kept_for_others(rank_of(claim.priority, claim.id), claim.id)
        cost += state.promised * must_queue
        return self.room(cost) >= cost

    def hold(self, slot: Slot, claim: Claim, grace: float) -> None:
        """Give the claim a lock's slot. It may begin to use it `grace` seconds from now."""
        lapses_at = None if slot.lapse is None else self._now + slot.lapse + grace
        self.state.holders[str(claim.id)] = (claim.token, lapses_at)
        if slot.checksum is not None:
            self.state.checksums[str(claim.id)] = slot.checksum

    def checksums(self) -> dict[str, int]:
        """Return the checksums of the jobs that still hold a slot."""
        holders = self.state.holders
        return {job: each for job, each in self.state.checksums.items() if job in holders}

    def spend(self, slot: Slot) -> float:
        """Take a rate limit's slot, and return when it lapses."""
        if slot.cost is None:
            return self._lapses.add(self._now + (slot.lapse or 0))
        return self._open_costs().spend(slot.cost, slot.lapse or 0)

    def spare(self, wanted: int) -> int:
        """Return how many extra slots a runner may have. They must be missed by no other job."""
        state = self.state
        if state.waiting or state.promised or self._costs:
            return 0
        kept = max(state.capacity // 2, _LEAST_ROOM_AFTER_EXTRAS)
        return max(0, min(wanted, self.room(kept + wanted) - kept))

    def spend_extra(self, slot: Slot, slots: int) -> Refund:
        lapses_at = self._lapses.add(self._now + (slot.lapse or 0) + BLOCK_SECONDS, slots)
        return Refund(self.key, lapses_at, slots)

    def refund(self, refund: Refund) -> None:
        if refund.lapses_at > self._now:
            self._lapses.remove(refund.lapses_at, refund.slots)
            self.may_wake = True

    def adjust(self, lapses_at: float, difference: int) -> None:
        """Correct a cost that was spent earlier."""
        self._open_costs().change(lapses_at, difference)
        self.may_wake = True

    def close(self, slot: Slot, seconds: float) -> None:
        """Admit no job for a while."""
        self.state.describe(slot)
        costs = self._open_costs().state
        costs.closed_until = max(costs.closed_until, self._now + seconds)

    def release(self, job_id: int, token: int | None) -> None:
        held = self.state.holders.get(str(job_id))
        if held and held[0] == token:
            del self.state.holders[str(job_id)]
            self.may_wake = True

    def keep_promise(self, job_id: int) -> None:
        """Note that a woken job has come, or never will."""
        if not (self._costs and self._costs.state.promised.pop(str(job_id), None) is not None):
            self.state.promised = max(0, self.state.promised - 1)

    def give_up_turn(self, job_id: int) -> None:
        """Note that a woken job has left without its slot, which the next waiter can have."""
        self.keep_promise(job_id)
        self.may_wake = True

    def add_waiter(self, has_cost: bool) -> None:
        self.state.waiting = self.may_wake = True
        if has_cost:
            self._open_costs()

    def wake_waiters(self, tx: Transaction) -> None:
        """Wake as many jobs as there is room for. Any more would only park again."""
        state = self.state
        if not (state.waiting and self.may_wake):
            return
        if not self._promised:
            state.promised_until = self._now + _PROMISE_SECONDS
        if self._costs:
            rows = tx.select(self._waiters(_MOST_WOKEN_BY_COST))
            room = self.room(state.capacity) - state.promised
            if chosen := self._costs.choose(rows, room, state.capacity):
                tx.store.wake(Query(ids=chosen, statuses=PARKED, wait_keys=[self.key]))
            state.waiting = len(chosen) < len(rows) or len(rows) == _MOST_WOKEN_BY_COST
        elif (room := self.room(state.promised + _MOST_WOKEN) - state.promised) > 0:
            wanted = min(max(room, self.successors), _MOST_WOKEN)
            woken = tx.store.wake(self._waiters(wanted))
            state.promised += woken
            state.waiting = woken == wanted

    def save(self) -> None:
        """Write the cell. Its expiry is the key's timer: when it next needs looking at."""
        state, costs = self.state, self._costs
        state.checksums = state.checksums and self.checksums()
        needed_until = max(state.last_lapse, state.promised_until if self._promised else 0)
        needed_until = max(needed_until, costs.needed_until if costs else 0)
        is_needed = bool(state.waiting or state.holders or needed_until > self._now)
        timer = self._timer() if state.waiting else None if state.holders else needed_until
        self._cells.write(
            self.key, state.text() if is_needed else None, timer if is_needed else None
        )

    @property
    def _promised(self) -> int:
        return self.state.promised + (
            sum(self._costs.state.promised.values()) if self._costs else 0
        )

    def _open_costs(self) -> Costs:
        if self._costs is None:
            self.state.costs = StoredCosts()
            self._costs = Costs(self.state.costs, self._now)
        return self._costs

    def _waiters(self, most: int) -> Query:
        return Query(statuses=PARKED, wait_keys=[self.key], order="priority", limit=most)

    def _timer(self) -> float | None:
        """Return when the first waiter may next fit."""
        state, costs = self.state, self._costs
        if self.closed_until:
            return self.closed_until
        wanted = self._promised + (costs.state.next_cost if costs else 1)
        if (lacking := wanted - self.room(wanted)) <= 0:
            return self._now
        times = [lapse for _, lapse in state.holders.values()]
        times += [self._lapses.first, costs.time_to_free(lacking) if costs else None]
        # A woken job may be cancelled, or sit in a queue that nobody serves.
        times += [state.promised_until] if self._promised else []
        return min(filter(None, times), default=None)

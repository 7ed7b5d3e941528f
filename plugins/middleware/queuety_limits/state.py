"""The rules of one lock or rate limit: who may take a slot, and what room is kept for whom.

A lock's slots belong to claims. A rate limit's belong to nobody, and only lapse.
"""

from queuety_core import Cells, Claim, JobRow, Store
from queuety_limits.costs import Costs, rank_of
from queuety_limits.keys import costs_of, queue_tag
from queuety_limits.lapse_times import LapseTimes
from queuety_limits.lines import Lines
from queuety_limits.slots import BLOCK_SECONDS, Refund, Slot
from queuety_limits.stored import MOST_HEAD_STARTS, StoredCosts, StoredLimit

_PROMISE_SECONDS = 1.0
_KEPT_SECONDS = 30.0
MOST_WOKEN = 1000

_LEAST_ROOM_AFTER_EXTRAS = 1000
"""Unused extra slots come back within a moment, in which single jobs could not fill this room."""


class LimitState:
    """One transaction's working copy of a limit. `save` writes it back."""

    may_wake = False
    """Whether room appeared or a job parked, so that waiters must be considered."""
    successors = 0
    """How many waiters to wake for a free lock, if a runner can run that many in a row."""
    turns = 0
    """How many its lines have had in this transaction."""

    def __init__(self, store: Store, cells: Cells, key: str, now: float) -> None:
        self._cells = cells
        self.key = key
        self.state = state = StoredLimit.parse(cells.cell(key).value)
        state.skew += state.step_back(now)
        self._now = now = now + state.skew
        self.lines = Lines(store, cells, key, state)
        self._lapses = LapseTimes(cells, key, state, now)
        self._costs = Costs(state.costs, now) if state.costs else None
        for job, (_, lapses_at) in [*state.holders.items()]:
            if lapses_at is not None and lapses_at <= now:
                del state.holders[job]
        if state.kept_until <= now:
            state.kept_for, state.kept_room = None, 0
        if state.promised_until <= now:
            state.promised = 0
            if self._costs:
                self._costs.state.promised = {}

    @property
    def closed_until(self) -> float | None:
        """On the database's clock."""
        costs = self._costs
        return costs.state.closed_until - self.state.skew if costs and costs.is_closed else None

    @property
    def has_costs(self) -> bool:
        return self._costs is not None

    @property
    def absent(self) -> set[str]:
        """The tags of the queues whose woken jobs do not come: paused, unserved or too busy."""
        return {tag for tag, due in self.state.awaited.items() if due <= self._now}

    @property
    def may_scout(self) -> bool:
        return self.state.scout_at <= self._now

    @property
    def has_waiters(self) -> bool:
        """Whether jobs wait that could run."""
        state = self.state
        return bool(state.lines or state.crowded) and bool(self.lines.queue_tags - self.absent)

    def free(self) -> int:
        """Return the room that is kept for nobody. Past `MOST_WOKEN`, it may be more."""
        if not self._costs:
            return self.room(self._kept + MOST_WOKEN) - self._kept
        if self._costs.is_closed:
            return -1  # Not even for a job that costs nothing.
        return self.room(self.state.capacity) - self._kept - self._costs.state.next_cost

    def cost_of(self, waiter: JobRow) -> int:
        cost = costs_of(waiter.wait_key, waiter.cost).get(self.key)
        return 1 if cost is None else min(cost, self.state.capacity)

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
        if must_queue and self.has_waiters:
            return False
        if str(follows) in state.holders:
            return True
        if self._costs:
            if self._costs.is_closed:
                return False
            cost += self._costs.kept_for_others(rank_of(claim.priority, claim.id), claim.id)
        cost += (state.promised + state.kept_room) * must_queue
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
        if self.has_waiters or state.promised or self._costs:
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

    def promise(self, line_key: str, room: int, job_id: int | None = None) -> None:
        """Keep room for jobs that were woken."""
        state = self.state
        if not self._promised:
            state.promised_until = self._now + _PROMISE_SECONDS
        state.awaited.setdefault(queue_tag(line_key), self._now + _PROMISE_SECONDS)
        if self._costs and job_id is not None:
            self._costs.state.promised[str(job_id)] = room
        else:
            state.promised += room

    def keep_for(self, row: JobRow | None, cost: int = 0) -> None:
        """Let room gather for the first waiter, which does not fit yet."""
        if self._costs:
            self._costs.state.next_cost = cost
            self._costs.state.next_rank = rank_of(row.priority, row.id) if row else []

    def keep_slot(self, line_key: str, room: int) -> None:
        if not self.state.kept_for:
            self.state.kept_room = room
            self.state.kept_for, self.state.kept_until = line_key, self._now + _KEPT_SECONDS

    def offer_slot(self, line_key: str) -> None:
        """Free the slot that was kept for the line, whose turn has come."""
        if self.state.kept_for == line_key:
            self.state.kept_for, self.state.kept_room, self.may_wake = None, 0, True
            self.keep_for(None)  # Whoever waits here came after the line.

    def keep_promise(self, line_key: str, job_id: int) -> None:
        """Note that a woken job has come, or never will."""
        self.note_present(line_key)
        if not (self._costs and self._costs.state.promised.pop(str(job_id), None) is not None):
            self.state.promised = max(0, self.state.promised - 1)

    def note_present(self, line_key: str) -> None:
        due = self.state.awaited.pop(queue_tag(line_key), None)
        self.may_wake |= due is not None and due <= self._now

    def note_absent(self, line_key: str) -> None:
        self.state.awaited[queue_tag(line_key)] = self._now
        self.state.scout_at = self._now + _PROMISE_SECONDS

    def expect_costs(self) -> None:
        self._open_costs()

    def save(self) -> None:
        """Write the cell. Its expiry is the key's timer: when it next needs looking at."""
        state, costs, queues = self.state, self._costs, self.lines.queue_tags
        needed_until = max(
            state.last_lapse,
            state.promised_until if self._promised else 0,
            costs.needed_until if costs else 0,
            state.kept_until if state.kept_for else 0,
        )
        if not (queues or state.holders or needed_until > self._now):
            self._cells.write(self.key, None)
            return
        state.saved_at = self._now
        state.checksums = state.checksums and self.checksums()
        if queues:
            state.awaited = {tag: due for tag, due in state.awaited.items() if tag in queues}
        else:
            state.awaited, state.last_rounds, state.head_starts = {}, {}, MOST_HEAD_STARTS
        timer = self._timer() if queues else None if state.holders else needed_until
        self._cells.write(self.key, state.text(), timer and timer - state.skew)

    @property
    def _kept(self) -> int:
        return self._promised + self.state.kept_room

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

    def _timer(self) -> float | None:
        """Return when the first waiter may next fit."""
        state, costs = self.state, self._costs
        if costs and costs.is_closed:
            return costs.state.closed_until
        wanted = self._kept + (costs.state.next_cost if costs and self.has_waiters else 1)
        if (lacking := wanted - self.room(wanted)) <= 0:
            return self._now if self.has_waiters else max(self._now, state.scout_at)
        times = [lapse for _, lapse in state.holders.values()]
        times += [self._lapses.first, costs.time_to_free(lacking) if costs else None]
        # A woken job may be cancelled, or sit in a queue that nobody serves.
        times += [state.promised_until] if self._promised else []
        times += [state.kept_until] if state.kept_for else []
        return min(filter(None, times), default=None)

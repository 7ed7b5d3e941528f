"""The slots of one lock or rate limit, kept in a cell.

A lock's slots belong to claims, and are listed in the cell. A rate limit's slots belong to nobody:
each is just the time at which it lapses. A limit of a million an hour has too many of those to
rewrite on each job, so only the oldest and the newest lie in the cell. The others lie in chunks,
in cells of their own, and taking a slot costs the same under any limit.
"""

import bisect
import json
from dataclasses import dataclass, field

from queuety_core.model.keys import lapse_chunk_key
from queuety_core.model.slots import Slot
from queuety_core.storage.cells import Cells

_CHUNK = 32
_PROMISE_SECONDS = 1.0
_MOST_WOKEN = 1000


@dataclass
class StoredLimit:
    """The value of a limit's cell.

    Add no field: version 0.1.0 raises on one that it does not know. Use a new key.
    """

    label: str = ""
    capacity: int = 1
    holders: dict[str, tuple[int, float | None]] = field(default_factory=dict)
    """Per job id, the claim's token and when the slot lapses."""
    oldest: list[float] = field(default_factory=list)
    newest: list[float] = field(default_factory=list)
    first_chunk: int = 0
    next_chunk: int = 0
    last_lapse: float = 0.0
    waiting: bool = False
    promised: int = 0
    """Jobs that were woken and have not come yet. Their room is kept until `promised_until`."""
    promised_until: float = 0.0

    @classmethod
    def parse(cls, text: str | None) -> "StoredLimit":
        """Read a cell, ignoring fields that a later version may have added."""
        stored = json.loads(text) if text else {}
        return cls(**{name: stored[name] for name in stored.keys() & cls.__annotations__})


class LimitState:
    """One transaction's working copy of a limit. `save` writes it back."""

    def __init__(self, cells: Cells, key: str, now: float) -> None:
        self._cells = cells
        self._now = now
        self.key = key
        self.state = state = StoredLimit.parse(cells.cell(key).value)
        self.may_wake = False
        """Whether room appeared or a job parked, so that waiters must be considered."""
        state.holders = {
            job: held for job, held in state.holders.items() if held[1] is None or held[1] > now
        }
        if state.last_lapse <= now:
            state.oldest, state.newest, state.first_chunk = [], [], state.next_chunk
        if state.promised_until <= now:
            state.promised = 0

    def admits(self, slot: Slot, job_id: int, woken: bool) -> bool:
        """Whether the job may take the slot. Only a `woken` job may pass those that wait."""
        state = self.state
        state.capacity, state.label = slot.capacity, slot.label
        if slot.owned and str(job_id) in state.holders:
            return True
        if slot.waits and not woken:
            return not state.waiting and self.room(state.promised + 1) > state.promised
        return self.room(1) > 0

    def take(self, slot: Slot, job_id: int, token: int) -> None:
        state = self.state
        lapse = None if slot.lapse is None else self._now + slot.lapse
        if slot.owned or lapse is None:
            state.holders[str(job_id)] = (token, lapse)
            return
        state.last_lapse = max(state.last_lapse, lapse)
        state.newest.append(state.last_lapse)
        if len(state.newest) == _CHUNK:
            chunk = lapse_chunk_key(self.key, state.next_chunk)
            self._cells.write(chunk, json.dumps(state.newest), state.last_lapse)
            state.newest = []
            state.next_chunk += 1

    def release(self, job_id: int, token: int | None) -> None:
        held = self.state.holders.get(str(job_id))
        if held and held[0] == token:
            del self.state.holders[str(job_id)]
            self.may_wake = True

    def keep_promise(self) -> None:
        """Note that a woken job has come, or never will."""
        self.state.promised = max(0, self.state.promised - 1)

    def give_up_turn(self) -> None:
        """Note that a woken job has left without its slot, which the next waiter can have."""
        self.keep_promise()
        self.may_wake = True

    def add_waiter(self) -> None:
        self.state.waiting = self.may_wake = True

    def room(self, wanted: int) -> int:
        """Return the free slots, dropping lapsed ones only until `wanted` are free."""
        state = self.state
        while True:
            for times in (state.oldest, state.newest):
                del times[: bisect.bisect_right(times, self._now)]
            chunks = state.next_chunk - state.first_chunk
            used = len(state.holders) + len(state.oldest) + chunks * _CHUNK + len(state.newest)
            if state.capacity - used >= wanted or state.oldest or not chunks:
                return state.capacity - used
            # A chunk's cell expires with its last slot, so a missing one has lapsed whole.
            chunk = self._cells.cell(lapse_chunk_key(self.key, state.first_chunk))
            state.oldest = json.loads(chunk.value or "[]")
            state.first_chunk += 1

    def to_wake(self) -> int:
        """Return how many waiting jobs there is room for. Any more would only park again."""
        state = self.state
        if not (state.waiting and self.may_wake):
            return 0
        free = self.room(state.promised + _MOST_WOKEN) - state.promised
        return max(0, min(free, _MOST_WOKEN))

    def woke(self, count: int, wanted: int) -> None:
        state = self.state
        if not state.promised:
            state.promised_until = self._now + _PROMISE_SECONDS
        state.promised += count
        state.waiting = count == wanted

    def save(self) -> None:
        """Write the cell. Its expiry is the key's timer: when it next needs looking at."""
        state = self.state
        if state.waiting or state.holders or state.promised or state.last_lapse > self._now:
            timer = self._timer()
            self._cells.write(self.key, json.dumps(vars(state)), timer)
        else:
            self._cells.write(self.key, None)

    def _timer(self) -> float | None:
        state = self.state
        if not state.waiting:
            return None if state.holders else max(state.last_lapse, state.promised_until)
        if self.room(state.promised + 1) > state.promised:
            return self._now
        times = [lapse for _, lapse in state.holders.values() if lapse]
        times += (state.oldest or state.newest)[:1]
        # A woken job may be cancelled, or sit in a queue that nobody serves.
        times += [state.promised_until] if state.promised else []
        return min(times, default=None)

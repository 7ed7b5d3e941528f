"""The slots of one key, kept in a cell.

Slots owned by a claim are listed in the cell. Slots that only lapse form a queue of lapse
times, whose two ends lie in the cell and whose middle lies in chunks in cells of their own,
so that taking one costs the same however many there are.
"""

import bisect
import json
from dataclasses import dataclass, field
from typing import NamedTuple

from queuety_core.storage.cells import Cells

GATE = "queuety:gate:"

_CHUNK = 32
_PROMISE_SECONDS = 1.0
_MOST_WOKEN = 1000


class Slot(NamedTuple):
    """A request for room under the cell `key`."""

    key: str
    capacity: int
    lapse: float | None
    owned: bool
    label: str
    queues: bool
    """Whether the job would wait for room, and so must not overtake those already waiting."""


@dataclass
class GateState:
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


class Gate:
    def __init__(self, cells: Cells, key: str, now: float) -> None:
        self._cells = cells
        self._now = now
        self.key = key
        self.state = state = GateState(**json.loads(cells.cell(key).value or "{}"))
        self.stirred = False
        """Whether room appeared or a job parked, so that waiters must be considered."""
        state.holders = {
            job: held for job, held in state.holders.items() if held[1] is None or held[1] > now
        }
        if state.last_lapse <= now:
            state.oldest, state.newest, state.first_chunk = [], [], state.next_chunk
        if state.promised_until <= now:
            state.promised = 0

    def admits(self, slot: Slot, job_id: int, woken: bool) -> bool:
        state = self.state
        state.capacity, state.label = slot.capacity, slot.label
        if slot.owned and str(job_id) in state.holders:
            return True
        if slot.queues and not woken:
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
            chunk = self._chunk_key(state.next_chunk)
            self._cells.write(chunk, json.dumps(state.newest), state.last_lapse)
            state.newest = []
            state.next_chunk += 1

    def release(self, job_id: int, token: int | None) -> None:
        held = self.state.holders.get(str(job_id))
        if held and held[0] == token:
            del self.state.holders[str(job_id)]
            self.stirred = True

    def keep_promise(self) -> None:
        """Note that a woken job has come, or never will."""
        self.state.promised = max(0, self.state.promised - 1)

    def give_up_turn(self) -> None:
        self.keep_promise()
        self.stirred = True

    def add_waiter(self) -> None:
        self.state.waiting = self.stirred = True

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
            chunk = self._cells.cell(self._chunk_key(state.first_chunk))
            state.oldest = json.loads(chunk.value or "[]")
            state.first_chunk += 1

    def to_wake(self) -> int:
        state = self.state
        if not (state.waiting and self.stirred):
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

    def _chunk_key(self, number: int) -> str:
        return f"queuety:lapses:{number}:{self.key.removeprefix(GATE)}"

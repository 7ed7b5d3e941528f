"""A rate limit's slots, each of which is just the time at which it lapses.

A limit of a million an hour has too many to rewrite for each job. So only the oldest and the newest
lie in the limit's cell, and the others in chunks, in cells of their own. Taking a slot then costs
the same under any limit.
"""

import bisect
import json

from queuety_core import Cells
from queuety_limits.keys import lapse_chunk_key
from queuety_limits.stored import StoredLimit

_CHUNK = 32


class LapseTimes:
    """A queue of rising times, over the fields of a `StoredLimit`."""

    def __init__(self, cells: Cells, key: str, state: StoredLimit, now: float) -> None:
        self._cells = cells
        self._key = key
        self._state = state
        self._now = now
        if state.last_lapse <= now:
            state.oldest, state.newest, state.first_chunk = [], [], state.next_chunk

    @property
    def first(self) -> float | None:
        return next(iter(self._state.oldest or self._state.newest), None)

    def count(self, enough: int) -> int:
        """Count the slots in use. Reading chunks is slow, so stop on getting down to `enough`."""
        state = self._state
        while True:
            for times in (state.oldest, state.newest):
                del times[: bisect.bisect_right(times, self._now)]
            chunks = state.next_chunk - state.first_chunk
            used = len(state.oldest) + chunks * _CHUNK + len(state.newest)
            if used <= enough or state.oldest or not chunks:
                return used
            state.first_chunk = self._first_live_chunk()
            if state.first_chunk < state.next_chunk:
                state.oldest = self._chunk(state.first_chunk)
                state.first_chunk += 1

    def add(self, lapses_at: float, slots: int = 1) -> float:
        """Add slots, and return when they lapse, which is never before those already here."""
        state = self._state
        state.last_lapse = max(state.last_lapse, lapses_at)
        self._extend([state.last_lapse] * slots)
        return state.last_lapse

    def remove(self, lapses_at: float, slots: int) -> None:
        """Take out slots that were added a moment ago."""
        state = self._state
        recent, state.newest = state.newest, []
        likely = range(
            max(state.first_chunk, state.next_chunk - slots // _CHUNK - 2), state.next_chunk
        )
        self._cells.lock(lapse_chunk_key(self._key, number) for number in likely)
        while state.first_chunk < state.next_chunk and (not recent or recent[0] >= lapses_at):
            state.next_chunk -= 1
            recent = self._chunk(state.next_chunk) + recent
            self._cells.write(lapse_chunk_key(self._key, state.next_chunk), None)
        if state.first_chunk == state.next_chunk:
            recent, state.oldest = state.oldest + recent, []
        start = bisect.bisect_left(recent, lapses_at)
        del recent[start : min(start + slots, bisect.bisect_right(recent, lapses_at))]
        self._extend(recent)

    def _first_live_chunk(self) -> int:
        """Bisect, since thousands may have lapsed since anyone needed an exact count."""

        def is_live(number: int) -> bool:
            return max(self._chunk(number), default=0) > self._now

        first, end = self._state.first_chunk, self._state.next_chunk
        if is_live(first):
            return first
        return bisect.bisect_left(range(end), True, first + 1, key=is_live)

    def _extend(self, times: list[float]) -> None:
        state = self._state
        times = state.newest + times
        whole = len(times) - len(times) % _CHUNK
        for start in range(0, whole, _CHUNK):
            chunk = times[start : start + _CHUNK]
            key = lapse_chunk_key(self._key, state.next_chunk)
            self._cells.write(key, _text(chunk), chunk[-1] - state.skew)
            state.next_chunk += 1
        state.newest = times[whole:]

    def _chunk(self, number: int) -> list[float]:
        # A chunk's cell expires with its last slot, so a missing one has lapsed whole.
        return list(json.loads(self._cells.cell(lapse_chunk_key(self._key, number)).value or "[]"))


def _text(times: list[float]) -> str:
    # Writing a float is slow, and slots that were taken together share theirs.
    return f"[{','.join([repr(times[0])] * len(times))}]" if times[0] == times[-1] else repr(times)

"""The part of a rate limit that only exists once its jobs have costs, or it has been closed."""

import bisect
import math

from queuety_limits.stored import StoredCosts

_STEPS = 200
"""Lapse times are rounded up to this many steps a window, which bounds the cell's size."""


def rank_of(priority: int, job_id: int) -> list[int]:
    return [-priority, job_id]


class Costs:
    """What has been spent, and which waiting job is next."""

    def __init__(self, state: StoredCosts, now: float) -> None:
        self.state = state
        self._now = now
        state.spent = [pair for pair in state.spent if pair[0] > now]

    @property
    def used(self) -> int:
        return int(sum(cost for _, cost in self.state.spent))

    @property
    def is_closed(self) -> bool:
        return self.state.closed_until > self._now

    @property
    def needed_until(self) -> float:
        return max([self.state.closed_until, *(at for at, _ in self.state.spent[-1:])])

    def spend(self, cost: int, window: float) -> float:
        """Add a cost, and return when it lapses."""
        step = window / _STEPS
        lapses_at = math.ceil((self._now + window) / step) * step
        self.change(lapses_at, cost)
        return lapses_at

    def change(self, lapses_at: float, difference: int) -> None:
        spent = self.state.spent
        place = bisect.bisect_left(spent, [lapses_at])
        if spent[place:] and spent[place][0] == lapses_at:
            spent[place][1] = max(0, spent[place][1] + difference)
        elif lapses_at > self._now:
            spent.insert(place, [lapses_at, max(0, difference)])

    def kept_for_others(self, rank: list[int], job_id: int) -> int:
        """Return the room that a job must leave, or cheap jobs would starve a costly one."""
        state = self.state
        if str(job_id) in state.promised:
            return 0
        return sum(state.promised.values()) + state.next_cost * (state.next_rank < rank)

    def time_to_free(self, amount: int) -> float | None:
        """Return when that much will have lapsed, if it ever will."""
        for lapses_at, cost in self.state.spent:
            if (amount := amount - int(cost)) <= 0:
                return lapses_at
        return None

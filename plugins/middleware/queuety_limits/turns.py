"""Gives a limit's free room to the lines that stand at it.

A job is woken only when all its line's limits have room, and that room is kept for it. A line that
finds another of its limits full goes and stands there, which changes no job's row.
"""

from collections.abc import Callable, Iterable

from queuety_core import PARKED, PAUSED, JobRow, Query, Transaction
from queuety_limits.keys import costs_of, queue_tag
from queuety_limits.lines import Line
from queuety_limits.state import MOST_WOKEN, LimitState

_MOST_TURNS = 100
"""For one limit in one transaction. Its timer is then due at once, and goes on."""
_MOST_WOKEN_BY_COST = 100
_MOST_MOVES = 2


def waiters(line: Line, most: int) -> Query:
    return Query(statuses=PARKED, wait_keys=[line.key], order="priority", limit=most)


class Turns:
    """Wakes jobs for one transaction."""

    def __init__(
        self, tx: Transaction, lock: Callable[[Iterable[str]], dict[str, LimitState]]
    ) -> None:
        self._tx = tx
        self._lock = lock
        self._paused: dict[str, bool] = {}

    def serve(self, limit: LimitState) -> None:
        """Wake as many jobs as there is room for. Any more would only park again."""
        limit.may_wake = False
        limit.keep_for(None)
        if not limit.lines.queue_tags:
            return
        scouted = set() if limit.may_scout else limit.absent
        while limit.turns < _MOST_TURNS and (limit.has_costs or limit.free() > 0):
            if not (front := limit.lines.front(but=scouted)):
                break
            limit.turns += 1
            line, tag = front[0], queue_tag(front[0].key)
            if tag in limit.absent or self._is_paused(line.queue):
                scouted.add(tag)
                self._scout(limit, line)
            elif not self._take_turn(limit, line, sum(each.rank == line.rank for each in front)):
                break

    def _is_paused(self, queue: str) -> bool:
        if queue not in self._paused:
            self._paused[queue] = bool(self._tx.store.read_cells([PAUSED + queue]))
        return self._paused[queue]

    def _scout(self, limit: LimitState, line: Line) -> None:
        """Wake one job and keep no room for it. Its coming will show that its queue runs again."""
        limit.note_absent(line.key)
        if limit.free() > 0:
            limit.lines.end_turn(line, has_more=bool(self._tx.store.wake(waiters(line, 1))))

    def _take_turn(self, limit: LimitState, line: Line, rivals: int) -> bool:
        """Return False if the line must stay in front, since its first job does not fit."""
        locked = self._lock(costs := costs_of(line.key))
        limits = [locked[key] for key in costs]
        is_kept_for = any(each.state.kept_for == line.key for each in limits if each is not limit)
        # The room that another limit keeps must stay kept while room gathers here.
        row = self._next_with_cost(limit, line) if is_kept_for else None
        if row and (cost := limit.cost_of(row)) > limit.free():
            limit.keep_for(row, cost)
            return False
        for each in limits:
            each.offer_slot(line.key)
            if costs[each.key] is not None:
                each.expect_costs()
        if any(each.has_costs for each in limits):
            full = self._wake_by_cost(limit, line, limits, _MOST_WOKEN_BY_COST if rivals < 2 else 1)
        elif not (full := next((each for each in limits if each.free() <= 0), None)):
            share = max(limit.free() // rivals, limit.successors, 1)
            others = [each.free() for each in limits if each is not limit]
            wanted = min(share, MOST_WOKEN, *others)
            woken = self._tx.store.wake(waiters(line, wanted))
            for each in limits if woken else ():
                each.promise(line.key, woken)
            limit.lines.end_turn(line, has_more=woken == wanted)
        if full and full is not limit:
            limit.lines.remove(line)
            full.lines.join(line.key, line.queue, line.rank, line.moves + 1)
            full.may_wake = True
            # Two busy limits may never have room at the same moment. Keeping a slot only in the
            # order of the keys means that no two lines keep each other's.
            if line.moves >= _MOST_MOVES and limit.key < full.key:
                row = self._next_with_cost(limit, line)
                limit.keep_slot(line.key, limit.cost_of(row) if row else 1)
        return full is not limit

    def _next_with_cost(self, limit: LimitState, line: Line) -> JobRow | None:
        return next(iter(self._tx.select(waiters(line, 1))), None) if limit.has_costs else None

    def _wake_by_cost(
        self, limit: LimitState, line: Line, limits: list[LimitState], most: int
    ) -> LimitState | None:
        """Wake jobs while they fit. If not even one does, return the limit that is too full."""
        rows, chosen = self._tx.select(waiters(line, most)), list[int]()
        for row in rows:
            costs = {each: each.cost_of(row) for each in limits}
            if full := [each for each, cost in costs.items() if cost > each.free()]:
                if chosen:
                    break
                if limit not in full:
                    return full[0]
                limit.keep_for(row, costs[limit])
                return limit
            for each, cost in costs.items():
                each.promise(line.key, cost, row.id)
            chosen.append(row.id)
        if chosen:
            self._tx.store.wake(Query(ids=chosen, statuses=PARKED, wait_keys=[line.key]))
        limit.lines.end_turn(line, has_more=len(chosen) < len(rows) or len(rows) == most)
        return None

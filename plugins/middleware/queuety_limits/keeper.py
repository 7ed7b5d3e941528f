"""The limits that one transaction touches."""

import functools
from collections.abc import Callable, Iterable, Sequence

from queuety_core import JobRow, Keeper, KeyEvent, Transaction
from queuety_limits.arrivals import Arrivals
from queuety_limits.keys import costs_of, limits_of, placed_key
from queuety_limits.lock_order import LockOrder
from queuety_limits.state import LimitState
from queuety_limits.turns import Turns


class Limits(Keeper):
    """Notes edits for later, so that all the limits can be locked at once and in order."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._order = tx.app.part(LockOrder)
        self._states: dict[str, LimitState] = {}
        self._edits: list[tuple[str, Callable[[LimitState], None]]] = []
        self._parked: dict[str, JobRow] = {}
        """Per key of a line, a job that has joined it."""

    def edit(self, key: str, apply: Callable[[LimitState], None]) -> None:
        self._edits.append((key, apply))

    def states(self, keys: Iterable[str]) -> dict[str, LimitState]:
        """Lock the keys' limits and return them. Lock jobs' rows before calling this."""
        wanted = set(keys)
        edits, self._edits = self._edits, []
        if new := wanted.union(key for key, _ in edits).difference(self._states):
            self._tx.cells.lock([*new, *self._order.first])
            store, cells, now = self._tx.store, self._tx.cells, self._tx.now
            self._states |= {key: LimitState(store, cells, key, now) for key in new}
        for key, apply in edits:
            apply(self._states[key])
        return {key: self._states[key] for key in wanted}

    def notice(self, events: Sequence[KeyEvent]) -> None:
        told = [(event, key) for event in events for key in self._concerned(event)]
        self._order.note({event.key for event, _ in told})
        for event, key in told:
            self._edits.append((key, functools.partial(_follow, event)))
            if event.row and event.kind == "parked":
                self._parked.setdefault(event.key, event.row)

    def _concerned(self, event: KeyEvent) -> Sequence[str]:
        """Return the limits that must hear of it. A run is news only to those it never asked."""
        keys = limits_of(event.key)
        if event.kind != "ran" or not event.claim:
            return keys
        if self._tx.is_joined:  # A limit must not stay locked for as long as the caller likes.
            return []
        arrivals = self._tx.app.part(Arrivals)
        return [key for key in keys if not arrivals.has_come(event.claim, key)]

    def lock(self) -> None:
        self.states(())

    def close(self) -> None:
        self.lock()
        self._place_lines()
        turns = Turns(self._tx, self.states)
        # A line may move to another limit, which must then look at it.
        while due := sorted([key for key, limit in self._states.items() if limit.may_wake]):
            for key in due:
                turns.serve(self._states[key])
        for _, limit in sorted(self._states.items()):
            limit.save()
            if limit.state.lines:
                self._order.note(line.key for line in limit.state.lines)
        self._states = {}  # The transaction is in a cycle, and would leave them to the collector.

    def _place_lines(self) -> None:
        """Stand each line at one of its limits, unless it stands at one already."""
        limits = {key: [self._states[each] for each in limits_of(key)] for key in self._parked}
        crowded = [key for key in limits if any(each.state.crowded for each in limits[key])]
        self._tx.cells.lock(map(placed_key, crowded))
        new = [key for key in limits if not any(each.lines.has(key) for each in limits[key])]
        for key in new:
            limits[key][0].lines.join(key, self._parked[key].queue, -self._parked[key].priority)


def _follow(event: KeyEvent, limit: LimitState) -> None:
    if event.claim and event.kind == "released":
        limit.release(*event.claim)
        return
    limit.may_wake = True
    if event.kind in ("left", "ran") and (job := event.row or event.claim):
        limit.keep_promise(event.key, job.id)
    elif event.row:
        limit.note_present(event.key)
        if costs_of(event.key, event.row.cost)[limit.key] is not None:
            limit.expect_costs()

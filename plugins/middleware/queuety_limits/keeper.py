"""The limits that one transaction touches."""

import functools
from collections.abc import Callable, Iterable, Sequence

from queuety_core import Keeper, KeyEvent, Transaction
from queuety_limits.state import LimitState


class Limits(Keeper):
    """Notes edits for later, so that all the limits can be locked at once and in order."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._states: dict[str, LimitState] = {}
        self._edits: list[tuple[str, Callable[[LimitState], None]]] = []

    def edit(self, key: str, apply: Callable[[LimitState], None]) -> None:
        self._edits.append((key, apply))

    def states(self, keys: Iterable[str]) -> dict[str, LimitState]:
        """Lock the keys' limits and return them. Lock jobs' rows before calling this."""
        wanted = set(keys)
        edits, self._edits = self._edits, []
        if new := wanted.union(key for key, _ in edits).difference(self._states):
            self._tx.cells.lock(new)
            now = self._tx.now
            self._states |= {key: LimitState(self._tx.cells, key, now) for key in new}
        for key, apply in edits:
            apply(self._states[key])
        return {key: self._states[key] for key in wanted}

    def notice(self, events: Sequence[KeyEvent]) -> None:
        self._edits += [(event.key, functools.partial(_follow, event)) for event in events]

    def lock(self) -> None:
        self.states(())

    def close(self) -> None:
        self.lock()
        for _, limit in sorted(self._states.items()):
            limit.wake_waiters(self._tx)
            limit.save()


def _follow(event: KeyEvent, limit: LimitState) -> None:
    if event.claim:
        limit.release(*event.claim)
    elif not event.row:
        limit.may_wake = True
    elif event.kind == "parked":
        limit.add_waiter(has_cost=event.row.cost is not None)
    else:
        limit.give_up_turn(event.row.id)

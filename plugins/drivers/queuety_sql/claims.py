"""Claims jobs: in plain order, by turns, and within caps."""

import itertools
import json
import operator
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, TypeAlias

from queuety_core import NO_CAPS, PAUSED, Caps, Cell, Claim
from queuety_sql.batches import as_json
from queuety_sql.indexes import IndexOnDemand
from queuety_sql.store import SqlStore
from queuety_sql.tables import TURNS
from queuety_sql.turns import UNGROUPED, LastServed, SqlReadyJobs, TurnChoice, remember

Atomically: TypeAlias = Callable[[Callable[[SqlStore], list[Claim]]], list[Claim]]

_EVERY_ROW = 2**31
_ID, _PRIORITY = (operator.itemgetter(Claim._fields.index(name)) for name in ("id", "priority"))


class _QueueState:
    """What this process remembers of a queue from one claim to the next."""

    def __init__(self) -> None:
        self.has_groups: bool | None = None
        self.last_served: LastServed | None = None


class Claimer:
    """One driver's claims. `alone` commits each statement, and `atomically` runs a transaction."""

    def __init__(self, alone: SqlStore, atomically: Atomically, index: IndexOnDemand) -> None:
        self._alone = alone
        self._sql = alone.sql
        self._atomically = atomically
        self._ungrouped_index = index
        self._states: defaultdict[str, _QueueState] = defaultdict(_QueueState)

    def claim(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps
    ) -> list[Claim]:
        params, state = _params(queue, token, worker, lease), self._states[queue]
        is_capped = caps != NO_CAPS
        claims = [] if is_capped else self._unless_grouped(self._alone, state, limit, params)
        if state.has_groups:
            self._ungrouped_index.provide()
        if is_capped:
            return self._atomically(lambda store: self._capped(store, state, limit, params, caps))
        if state.has_groups and (left := limit - len(claims)):
            claims += self._atomically(lambda store: self._in_turns(store, state, left, params))
        return claims

    def _capped(
        self, store: SqlStore, state: _QueueState, limit: int, params: dict[str, Any], caps: Caps
    ) -> list[Claim]:
        running = self._lock_and_count(store, params["queue"])
        room = min(limit, caps.concurrency - running.total()) if caps.concurrency else limit
        if room <= 0:
            return []
        cap = caps.group_concurrency
        claims = [] if cap else self._unless_grouped(store, state, room, params)
        if (cap or state.has_groups) and (left := room - len(claims)):
            claims += self._in_turns(store, state, left, params, running, cap)
        return claims

    def _lock_and_count(self, store: SqlStore, queue: str) -> Counter[str]:
        """Count in a later statement than the lock's, so as to see the claim that we waited for."""
        for statement in self._sql.for_lock_queue():
            store.run(statement, key=zlib.crc32(queue.encode()) - 2**31)
        rows = store.run(self._sql.turns.for_running(), queue=queue, limit=_EVERY_ROW)
        return Counter({name or UNGROUPED: count for name, count in rows})

    def _unless_grouped(
        self, store: SqlStore, state: _QueueState, limit: int, params: dict[str, Any]
    ) -> list[Claim]:
        """Claim with one statement while the queue has no groups, and notice when it gets some."""
        if state.has_groups is None:
            ((state.has_groups,),) = store.run(self._sql.turns.for_has_groups(), **params)
        if state.has_groups:
            return []
        rows = store.run(self._sql.for_claim_watching_groups(), limit=limit, **params)
        claims = _in_priority_order(rows)
        if len(claims) != 1 or ((first := claims[0]).token is not None and first.group is None):
            return claims
        state.has_groups = True
        if state.last_served is None:
            state.last_served = {}
        remember(state.last_served, first.priority, first.group or UNGROUPED)
        return [first._replace(token=params["token"])]

    def _in_turns(
        self,
        store: SqlStore,
        state: _QueueState,
        limit: int,
        params: dict[str, Any],
        running: Counter[str] | None = None,
        group_cap: int | None = None,
    ) -> list[Claim]:
        queue = params["queue"]
        # A process keeps its place among the groups in memory, so claims need not wait for each
        # other. Only its first claim goes through a cell, for processes that claim once and exit.
        is_first = state.last_served is None
        last_served = _stored_turns(store, queue) if is_first else {**(state.last_served or {})}
        jobs = SqlReadyJobs(store.run, self._sql.turns, queue, self._ungrouped_index.exists)
        choice = TurnChoice(jobs, last_served, running or Counter(), group_cap)
        ids = choice.choose(limit)
        state.has_groups = choice.saw_groups
        if not ids:
            return []
        rows = store.run(self._sql.for_claim_chosen(), ids=as_json(ids), **params)
        if is_first:
            store.write_cells([Cell(TURNS + queue, as_json({"last": [*last_served.items()]}))])
        state.last_served = last_served
        by_id = {row[0]: row for row in rows}
        return _as_claims([by_id[job] for job in ids])


def _stored_turns(store: SqlStore, queue: str) -> LastServed:
    cells = store.read_cells([TURNS + queue])
    return dict(json.loads(cells[0].value or "")["last"]) if cells else {}


def _params(queue: str, token: int, worker: str, lease: float) -> dict[str, Any]:
    claim = {"token": token, "worker": worker, "lease": float(lease)}
    return {"queue": queue, "paused": PAUSED + queue, **claim}


def _in_priority_order(rows: list[Any]) -> list[Claim]:
    rows.sort(key=_ID)  # RETURNING keeps no order.
    rows.sort(key=_PRIORITY, reverse=True)
    return _as_claims(rows)


def _as_claims(rows: list[Any]) -> list[Claim]:
    return [*map(tuple.__new__, itertools.repeat(Claim), rows)]  # `_make`, in C.

"""Claims jobs from the shared tables. A queue without groups or caps takes one statement."""

import itertools
import operator
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, TypeAlias

from queuety_core import NO_CAPS, PAUSED, Caps, Claim
from queuety_sql.base_claim import BaseClaim, QueueState
from queuety_sql.batches import as_json
from queuety_sql.indexes import IndexOnDemand
from queuety_sql.store import SqlStore
from queuety_sql.turns import UNGROUPED, SqlReadyJobs, remember

Atomically: TypeAlias = Callable[[Callable[[SqlStore], list[Claim]]], list[Claim]]

_EVERY_ROW = 2**31
_ID, _PRIORITY = (operator.itemgetter(Claim._fields.index(name)) for name in ("id", "priority"))


class Claimer:
    """One driver's claims. `alone` commits each statement, and `atomically` runs a transaction."""

    def __init__(self, alone: SqlStore, atomically: Atomically, index: IndexOnDemand) -> None:
        self._alone = alone
        self._atomically = atomically
        self._ungrouped_index = index
        self._states: defaultdict[str, QueueState] = defaultdict(QueueState)

    def claim(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps
    ) -> list[Claim]:
        state, index = self._states[queue], self._ungrouped_index
        params = {"token": token, "worker": worker, "lease": float(lease)}

        def on(store: SqlStore) -> _SqlClaim:
            return _SqlClaim(store, queue, state, params, index)

        is_capped = caps != NO_CAPS
        claims, needs_turns = ([], False) if is_capped else on(self._alone).in_order(limit, None)
        if state.has_groups:
            index.provide()
        if is_capped:
            return self._atomically(lambda store: on(store).within(caps, limit))
        if needs_turns and (left := limit - len(claims)):
            claims += self._atomically(lambda store: on(store).in_turns(left, Counter(), None))
        return claims


class _SqlClaim(BaseClaim):
    """A claim whose statements mark jobs and return them at once."""

    def __init__(
        self,
        store: SqlStore,
        queue: str,
        state: QueueState,
        params: dict[str, Any],
        index: IndexOnDemand,
    ) -> None:
        super().__init__(store, queue, state)
        self._run, self._sql = store.run, store.sql
        self._params = {"queue": queue, "paused": PAUSED + queue, **params}
        self._ungrouped_index = index

    def lock_and_count(self) -> list[Any]:
        for statement in self._sql.for_lock_queue():
            self._run(statement, key=zlib.crc32(self.queue.encode()) - 2**31)
        return self._run(self._sql.turns.for_running(), queue=self.queue, limit=_EVERY_ROW)

    def in_order(self, limit: int, group_cap: int | None) -> tuple[list[Claim], bool]:
        """Claim with one statement while the queue has no groups, and notice when it gets some."""
        state, params = self.state, self._params
        if state.has_groups is None and not group_cap:
            ((state.has_groups,),) = self._run(self._sql.turns.for_has_groups(), **params)
        if state.has_groups or group_cap:  # The statement could take a job of a full group.
            return [], True
        rows = self._run(self._sql.for_claim_watching_groups(), limit=limit, **params)
        claims = _in_priority_order(rows)
        if len(claims) != 1 or ((first := claims[0]).token is not None and first.group is None):
            return claims, False
        state.has_groups = True
        if state.last_served is None:
            state.last_served = {}
        remember(state.last_served, first.priority, first.group or UNGROUPED)
        return [first._replace(token=params["token"])], True

    def ready_jobs(self) -> SqlReadyJobs:
        return SqlReadyJobs(self._run, self._sql.turns, self.queue, self._ungrouped_index.exists)

    def take(self, ids: list[int]) -> list[Claim]:
        rows = self._run(self._sql.for_claim_chosen(), ids=as_json(ids), **self._params)
        by_id = {row[0]: row for row in rows}
        return _as_claims([by_id[job] for job in ids])


def _in_priority_order(rows: list[Any]) -> list[Claim]:
    rows.sort(key=_ID)  # RETURNING keeps no order.
    rows.sort(key=_PRIORITY, reverse=True)
    return _as_claims(rows)


def _as_claims(rows: list[Any]) -> list[Claim]:
    return [*map(tuple.__new__, itertools.repeat(Claim), rows)]  # `_make`, in C.

"""The part of a SQL store that claims: in plain order, by turns, and within caps."""

import functools
import json
import operator
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

from queuety_core import PAUSED, Caps, Cell, Claim, GroupInfo, group_in
from queuety_sql.batches import as_json
from queuety_sql.migrations import WITH_GROUP_INDEX
from queuety_sql.schema import Schema
from queuety_sql.statements import Execute, Statements
from queuety_sql.tables import TURNS
from queuety_sql.turns import UNGROUPED, LastServed, SqlReadyJobs, TurnChoice, remember

T = TypeVar("T")

_EVERY_ROW = 2**31
_as_claim: Callable[[Any], Claim] = functools.partial(tuple.__new__, Claim)  # `_make`, in C.


class _QueueState:
    """What this process remembers of a queue from one claim to the next."""

    def __init__(self) -> None:
        self.has_groups: bool | None = None
        self.last_served: LastServed | None = None


class SqlClaims:
    """A base of `SqlStore`, with its `claim` and the optional protocols for groups and queues."""

    _sql: Statements
    _execute: Execute
    _stored_schema: Schema
    read_cells: Callable[..., list[Cell]]
    write_cells: Callable[..., None]

    def supports_groups(self) -> bool:
        additions = self._stored_schema.additions
        return self._sql.takes_turns and additions(self._execute) >= WITH_GROUP_INDEX

    def claim(self, queue: str, limit: int, token: int, worker: str, lease: float) -> list[Claim]:
        params = _params(queue, token, worker, lease)
        if not self.supports_groups():
            return _in_priority_order(self._run(self._sql.for_claim(), limit=limit, **params))
        state = self._state_of(queue)
        claims = self._claim_unless_grouped(state, limit, params)
        if state.has_groups and (left := limit - len(claims)):
            is_indexed = self._has_ungrouped_index(state)
            claims += self._atomically(
                lambda store: store._claim_in_turns(state, left, params, is_indexed)
            )
        return claims

    def claim_capped(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps
    ) -> list[Claim]:
        params, state = _params(queue, token, worker, lease), self._state_of(queue)
        is_indexed = self._has_ungrouped_index(state)

        def work(store: SqlClaims) -> list[Claim]:
            running = store._lock_and_count(queue)
            room = min(limit, caps.concurrency - running.total()) if caps.concurrency else limit
            if room <= 0:
                return []
            cap = caps.group_concurrency
            claims = [] if cap else store._claim_unless_grouped(state, room, params)
            if (cap or state.has_groups) and (left := room - len(claims)):
                claims += store._claim_in_turns(state, left, params, is_indexed, running, cap)
            return claims

        return self._atomically(work)

    def count_groups(self, queue: str, limit: int) -> list[GroupInfo]:
        rows = self._run(self._sql.turns.for_count_groups(), queue=queue, limit=limit)
        return [GroupInfo(name, int(ready), int(running)) for name, ready, running in rows]

    def ready_queues(self) -> list[str]:
        return [name for (name,) in self._run(self._sql.for_ready_queues(), paused=PAUSED)]

    def _run(self, statement: sa.Executable, **params: Any) -> list[Any]:
        return self._execute(statement, {f"p_{name}": value for name, value in params.items()})

    def _atomically(self, work: Callable[[Any], T]) -> T:
        """A store is already in a transaction. A driver overrides this to begin one."""
        return work(self)

    @functools.cached_property
    def _states(self) -> dict[str, _QueueState]:
        return {}

    def _state_of(self, queue: str) -> _QueueState:
        return self._states.get(queue) or self._states.setdefault(queue, _QueueState())

    def _has_ungrouped_index(self, state: _QueueState) -> bool:
        schema = self._stored_schema
        if state.has_groups and hasattr(self, "transaction"):  # A driver, with none open.
            schema.ungrouped_index.provide()
        return schema.ungrouped_index.exists

    def _lock_and_count(self, queue: str) -> Counter[str]:
        """Count in a later statement than the lock's, so as to see the claim that we waited for."""
        for statement in self._sql.for_lock_queue():
            self._run(statement, key=zlib.crc32(queue.encode()) - 2**31)
        rows = self._run(self._sql.turns.for_running(), queue=queue, limit=_EVERY_ROW)
        return Counter({name or UNGROUPED: count for name, count in rows})

    def _claim_unless_grouped(
        self, state: _QueueState, limit: int, params: dict[str, Any]
    ) -> list[Claim]:
        """Claim with one statement while the queue has no groups, and notice when it gets some."""
        if state.has_groups is None:
            ((state.has_groups,),) = self._run(self._sql.turns.for_has_groups(), **params)
        if state.has_groups:
            return []
        rows = self._run(self._sql.for_claim_watching_groups(), limit=limit, **params)
        if len(rows) != 1 or (first := _as_claim(rows[0])).token is not None:
            return _in_priority_order(rows)
        state.has_groups = True
        if state.last_served is None:
            state.last_served = {}
        remember(state.last_served, first.priority, group_in(first.meta) or UNGROUPED)
        return [first._replace(token=params["token"])]

    def _claim_in_turns(
        self,
        state: _QueueState,
        limit: int,
        params: dict[str, Any],
        is_indexed: bool,
        running: Counter[str] | None = None,
        group_cap: int | None = None,
    ) -> list[Claim]:
        queue = params["queue"]
        # A process keeps its place among the groups in memory, so claims need not wait for each
        # other. Only its first claim goes through a cell, for processes that claim once and exit.
        is_first = state.last_served is None
        last_served = self._stored_turns(queue) if is_first else {**(state.last_served or {})}
        jobs = SqlReadyJobs(self._run, self._sql.turns, queue, is_indexed)
        choice = TurnChoice(jobs, last_served, running or Counter(), group_cap)
        ids = choice.choose(limit)
        state.has_groups = choice.saw_groups
        if not ids:
            return []
        rows = self._run(self._sql.for_claim_chosen(), ids=as_json(ids), **params)
        if is_first:
            self.write_cells([Cell(TURNS + queue, as_json({"last": [*last_served.items()]}))])
        state.last_served = last_served
        by_id = {row[0]: row for row in rows}
        return [_as_claim(by_id[job]) for job in ids]

    def _stored_turns(self, queue: str) -> LastServed:
        cells = self.read_cells([TURNS + queue])
        return dict(json.loads(cells[0].value or "")["last"]) if cells else {}


def _params(queue: str, token: int, worker: str, lease: float) -> dict[str, Any]:
    claim = {"token": token, "worker": worker, "lease": float(lease)}
    return {"queue": queue, "paused": PAUSED + queue, **claim}


def _in_priority_order(rows: Sequence[Any]) -> list[Claim]:
    claims = sorted(map(_as_claim, rows))  # RETURNING keeps no order.
    claims.sort(key=operator.attrgetter("priority"), reverse=True)
    return claims

"""The part of the store that claims. It locks jobs and then marks them, for want of RETURNING."""

import functools
import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from queuety_core import CLAIM_BYTES, NO_CAPS, PAUSED, Caps, Cell, Claim
from queuety_mysql.ready_jobs import READY, SIZE, UNGROUPED, ReadyJobs, distinct
from queuety_mysql.sql import NOW, Execute, numbers
from queuety_sql import TurnChoice

Turns: TypeAlias = dict[str, dict[int, str]]
"""For each queue and priority, the group that this process served last."""

_TURNS = "queuety:turns:"
_ABOVE_ALL = 2**31
_FLAGS = [(bool(flags & 1), bool(flags & 2), bool(flags & 4)) for flags in range(8)]
_new_claim = functools.partial(tuple.__new__, Claim)
_BY_STATUS = "queuety_jobs FORCE INDEX (queuety_by_status)"


def _columns(payload: str = "payload", meta: str = "meta") -> str:
    """Reading is slow, so leave out what the claim knows, and send three flags as one number."""
    flags = "begun + 2 * alone + 4 * unique_until_started"
    rest = "wait_key, priority, group_key, options_json, payload_marks"
    return f"id, name, {payload}, {meta}, attempts, max_attempts, {flags}, {rest}"


class MysqlClaims:
    """A base of `MysqlStore`, with the driver's `claim` and `ready_queues`."""

    _execute: Execute
    _turns: Turns
    read_cells: Callable[..., list[Cell]]
    write_cells: Callable[..., None]

    def claim(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps = NO_CAPS
    ) -> list[Claim]:
        if caps == NO_CAPS:
            rows = self._choose(queue, limit, Counter(), None)
        else:
            rows = self._choose_within(caps, queue, limit)
        return self._mark(rows, queue, token, worker, lease)

    def ready_queues(self) -> list[str]:
        names = list(distinct(self._execute, "queue", READY, ()))
        paused = {cell.key for cell in self.read_cells([PAUSED + name for name in names])}
        return [name for name in names if PAUSED + name not in paused]

    def _choose_within(self, caps: Caps, queue: str, limit: int) -> list[Any]:
        # Count after the lock, so as to see the claim that we waited for.
        self._execute(
            "INSERT INTO queuety_locks VALUES (%s) ON DUPLICATE KEY UPDATE queue = queue", (queue,)
        )
        counts = self._execute(
            f"SELECT group_key, COUNT(*) FROM {_BY_STATUS} "
            "WHERE status = 'processing' AND queue = %s GROUP BY group_key",
            (queue,),
        )
        running = Counter({name or "": count for name, count in counts})
        room = min(limit, caps.concurrency - running.total()) if caps.concurrency else limit
        return self._choose(queue, room, running, caps.group_concurrency) if room > 0 else []

    def _choose(
        self, queue: str, limit: int, running: Counter[str], group_cap: int | None
    ) -> list[Any]:
        """Lock the jobs of a claim, and return their rows in order."""
        jobs = ReadyJobs(self._execute, queue)
        is_paused, grouped, ungrouped = jobs.top_priorities(_ABOVE_ALL, [])
        if is_paused or (grouped is None and ungrouped is None):
            return []
        if grouped is None:
            return self._choose_in_order(queue, limit)
        # A process keeps its place among the groups in memory, so claims need not wait for each
        # other. Only its first claim goes through a cell, for processes that claim once and exit.
        is_first = queue not in self._turns
        last_served = self._stored_turns(queue) if is_first else {**self._turns[queue]}
        ids = TurnChoice(jobs, last_served, running, group_cap).choose(limit)
        if ids:
            self._turns[queue] = last_served
        if ids and is_first:
            self.write_cells([Cell(_TURNS + queue, json.dumps({"last": [*last_served.items()]}))])
        whole = self._whole_rows(ids)
        return [whole[job] for job in ids]

    def _choose_in_order(self, queue: str, limit: int) -> list[Any]:
        """Read small jobs as they are locked. Large ones may not fit the claim, so they wait."""
        is_small = f"{SIZE} <= {CLAIM_BYTES // max(limit, 1)}"
        columns = _columns(f"IF({is_small}, payload, NULL)", f"IF({is_small}, meta, NULL)")
        rows = self._execute(
            f"SELECT {columns}, {SIZE} FROM {UNGROUPED} "
            f"ORDER BY priority DESC, id LIMIT {int(limit)} FOR UPDATE SKIP LOCKED",
            (queue,),
        )
        chosen, size = [], 0
        for row in rows:
            chosen.append(row[:-1])
            if (size := size + row[-1]) >= CLAIM_BYTES:
                break
        large = self._whole_rows([row[0] for row in chosen if row[2] is None])
        return [large.get(row[0], row) for row in chosen]

    def _whole_rows(self, ids: Sequence[int]) -> dict[int, Any]:
        text = f"SELECT {_columns()} FROM queuety_jobs WHERE id IN {numbers(ids)}"
        return {row[0]: row for row in self._execute(text, ())} if ids else {}

    def _mark(
        self, rows: Sequence[Any], queue: str, token: int, worker: str, lease: float
    ) -> list[Claim]:
        if not rows:
            return []
        ids, names, payloads, metas, attempts, most, flags, *rest = zip(*rows, strict=True)
        self._execute(
            "UPDATE queuety_jobs FORCE INDEX (PRIMARY) SET status = 'processing', "
            f"claim_token = %s, worker = %s, started_at = {NOW}, lease_until = {NOW} + %s "
            f"WHERE id IN {numbers(ids)}",
            (token, worker, float(lease)),
        )
        # Column by column, so that no Python runs for each job.
        tokens, queues = [token] * len(ids), [queue] * len(ids)
        bits = zip(*map(_FLAGS.__getitem__, flags), strict=True)
        columns = ids, tokens, names, queues, payloads, metas, attempts, most, *bits, *rest
        return [*map(_new_claim, zip(*columns, strict=True))]

    def _stored_turns(self, queue: str) -> dict[int, str]:
        cells = self.read_cells([_TURNS + queue])
        return dict(json.loads(cells[0].value or "")["last"]) if cells else {}

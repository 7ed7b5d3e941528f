"""Claims jobs. It locks them and then marks them, for want of RETURNING."""

import functools
from collections.abc import Sequence
from typing import Any

from queuety_core import CLAIM_BYTES, Claim
from queuety_mysql.ready_jobs import SIZE, UNGROUPED, ReadyJobs
from queuety_mysql.sql import NOW, numbers
from queuety_mysql.store import MysqlStore
from queuety_sql import BaseClaim, QueueState

_ABOVE_ALL = 2**31
_FLAGS = [(bool(flags & 1), bool(flags & 2), bool(flags & 4)) for flags in range(8)]
_new_claim = functools.partial(tuple.__new__, Claim)
_BY_STATUS = "queuety_jobs FORCE INDEX (queuety_by_status)"


def _columns(payload: str = "payload", meta: str = "meta") -> str:
    """Reading is slow, so leave out what the claim knows, and send three flags as one number."""
    flags = "begun + 2 * alone + 4 * unique_until_started"
    rest = "wait_key, priority, group_key, options_json, payload_marks"
    return f"id, name, {payload}, {meta}, attempts, max_attempts, {flags}, {rest}"


class MysqlClaim(BaseClaim):
    """One claim, in the transaction of `store`."""

    def __init__(
        self,
        store: MysqlStore,
        queue: str,
        state: QueueState,
        token: int,
        worker: str,
        lease: float,
    ) -> None:
        super().__init__(store, queue, state)
        self._execute = store.execute
        self._token, self._worker, self._lease = token, worker, float(lease)

    def lock_and_count(self) -> list[Any]:
        self._execute(
            "INSERT INTO queuety_locks VALUES (%s) ON DUPLICATE KEY UPDATE queue = queue",
            (self.queue,),
        )
        return self._execute(
            f"SELECT group_key, COUNT(*) FROM {_BY_STATUS} "
            "WHERE status = 'processing' AND queue = %s GROUP BY group_key",
            (self.queue,),
        )

    def in_order(self, limit: int, group_cap: int | None) -> tuple[list[Claim], bool]:
        is_paused, grouped, ungrouped = self.ready_jobs().top_priorities(_ABOVE_ALL, [])
        if is_paused or (grouped is None and ungrouped is None):
            return [], False
        return (self._mark(self._lock_first(limit)), False) if grouped is None else ([], True)

    def ready_jobs(self) -> ReadyJobs:
        return ReadyJobs(self._execute, self.queue)

    def take(self, ids: list[int]) -> list[Claim]:
        whole = self._whole_rows(ids)
        return self._mark([whole[job] for job in ids])

    def _lock_first(self, limit: int) -> list[Any]:
        """Read small jobs as they are locked. Large ones may not fit the claim, so they wait."""
        is_small = f"{SIZE} <= {CLAIM_BYTES // max(limit, 1)}"
        columns = _columns(f"IF({is_small}, payload, NULL)", f"IF({is_small}, meta, NULL)")
        rows = self._execute(
            f"SELECT {columns}, {SIZE} FROM {UNGROUPED} "
            f"ORDER BY priority DESC, id LIMIT {int(limit)} FOR UPDATE SKIP LOCKED",
            (self.queue,),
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

    def _mark(self, rows: Sequence[Any]) -> list[Claim]:
        if not rows:
            return []
        ids, names, payloads, metas, attempts, most, flags, *rest = zip(*rows, strict=True)
        self._execute(
            "UPDATE queuety_jobs FORCE INDEX (PRIMARY) SET status = 'processing', "
            f"claim_token = %s, worker = %s, started_at = {NOW}, lease_until = {NOW} + %s "
            f"WHERE id IN {numbers(ids)}",
            (self._token, self._worker, self._lease),
        )
        # Column by column, so that no Python runs for each job.
        tokens, queues = [self._token] * len(ids), [self.queue] * len(ids)
        bits = zip(*map(_FLAGS.__getitem__, flags), strict=True)
        columns = ids, tokens, names, queues, payloads, metas, attempts, most, *bits, *rest
        return [*map(_new_claim, zip(*columns, strict=True))]

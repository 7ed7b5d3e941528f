"""Tells a job whose worker is lost from one whose worker could not renew its lease."""

import json
from collections.abc import Sequence
from typing import Any

from queuety_core import WORKER, JobRow, Store


class LapsedLeases:
    """Gives a live worker one more heartbeat in which to renew a lease that has run out.

    A heartbeat passes over a job whose row is locked, as it is while the job waits for a slot
    behind a stalled transaction. To rescue it the moment the row is free would run it twice.
    If the row is locked at that heartbeat too, the worker says so in its entry, and gets another.
    A worker whose renewal is refused keeps its entry live, but does not count that as a heartbeat.
    """

    def __init__(self) -> None:
        self._earlier: dict[tuple[int, float | None], float] = {}
        self._seen: dict[tuple[int, float | None], float] = {}
        """When each lease, by job and expiry, was first seen to be run out with its row free."""

    def begin_round(self) -> None:
        """Forget what the last round did not see, since that was renewed, or locked again."""
        self._earlier, self._seen = self._seen, {}

    def lost(self, store: Store, rows: Sequence[JobRow], lease_by: float) -> list[JobRow]:
        """Return the jobs whose worker is gone, or has had a heartbeat and not renewed them."""
        keys = sorted({f"{WORKER}{row.worker}" for row in rows})
        beats = {
            cell.key.removeprefix(WORKER): json.loads(cell.value)
            for cell in (store.read_cells(keys) if keys else ())
            if cell.value and (cell.expires_at or 0) > lease_by
        }
        return [
            row
            for row in rows
            if row.worker not in beats or self._was_let_go(row, beats[row.worker], store.now())
        ]

    def _was_let_go(self, row: JobRow, beat: dict[str, Any], now: float) -> bool:
        seen_at: float = beat["seen_at"]
        return seen_at > self._first_seen(row, now) and row.id not in beat.get("locked", ())

    def _first_seen(self, row: JobRow, now: float) -> float:
        lease = row.id, row.lease_until
        return self._seen.setdefault(lease, self._earlier.get(lease, now))

"""What a plugin can do inside a transaction."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from queuety_core.base.arguments import as_key, as_name, as_seconds, storable
from queuety_core.model.outcomes import Outcome
from queuety_core.model.records import JobRecord, State
from queuety_core.model.rows import PARKED, Claim, ClaimKey, JobRow, NewJob, Query
from queuety_core.protocols import Store
from queuety_core.storage import job_updates, settling
from queuety_core.storage.cells import Cells, live_values, read_live, scan
from queuety_core.storage.reports import records_of
from queuety_core.storage.unit_of_work import KeyEvent, UnitOfWork


class StoreTransaction:
    """The part of a `Transaction` that needs no app."""

    def __init__(self, unit: UnitOfWork) -> None:
        self._unit = unit
        self.is_joined = unit.is_joined
        """Whether it is part of a caller's transaction, and keeps its locks until that ends."""

    @property
    def now(self) -> float:
        """The database's time, in seconds since the epoch."""
        return self._unit.store.now()

    @property
    def store(self) -> Store:
        """The driver's own transaction. What is changed through it calls no hook."""
        return self._unit.store

    @property
    def cells(self) -> Cells:
        """The same cells as JSON text, expired or not, for a plugin that must save every step."""
        return self._unit.cells

    def claimed(self, claims: Collection[tuple[int, int]]) -> Collection[tuple[int, int]]:
        """Lock these jobs, given by id and token, and return the claims that still stand."""
        return self._unit.claimed([*map(ClaimKey._make, claims)])

    def get(self, key: str, default: Any = None) -> Any:
        """Lock a cell and return its value, or `default` if it is absent or expired."""
        return self.get_many([key]).get(key, default)

    def get_many(self, keys: Iterable[str]) -> dict[str, Any]:
        """Lock cells, and return the values of those that exist."""
        cells, wanted = self._unit.cells, [as_key(key) for key in keys]
        cells.lock(wanted)
        return live_values(map(cells.cell, wanted), self.now)

    def peek(self, key: str) -> Any:
        """Return a cell's value, or None, without locking it."""
        if not self._unit.cells.unlocked([key]):
            return self.get(key)
        return json.loads(read_live(self._unit.store, as_key(key)) or "null")

    def scan(self, prefix: str, *, after: str = "", limit: int | None = None) -> dict[str, Any]:
        """Return cells by the start of their key, in key order, without locking them."""
        self._unit.cells.flush()
        return live_values(scan(self._unit.store, prefix, after, limit), 0)

    def remove(self, key: str) -> None:
        """Remove a cell, if it exists."""
        self._unit.cells.write(as_key(key), None)

    def jobs(self, ids: Sequence[int]) -> list[JobRecord]:
        """Return those of the jobs that exist, by rising id."""
        return records_of(self._unit.store, Query(ids=ids, order="id"))

    def select(self, query: Query, *, lock: bool = False) -> list[JobRow]:
        """Return the matching jobs' rows, whose `payload` and `result` may be left empty.

        To avoid deadlocks, lock the rows that you need before any cells.
        """
        return self._unit.store.select(query, lock="wait" if lock else "no", bodies=False)

    def update(self, changes: Mapping[int, Mapping[str, Any]]) -> list[int]:
        """Give jobs new values for columns, by id, and return the ids of those not yet ended.

        A running job can get another `meta`, `group`, `options_json` and `unique_key`. A pending
        one can also get another `payload` with its `payload_marks`, `available_at`, `wait_key`,
        `waits_for`, `note` and pending `status`.
        """
        return job_updates.update(self._unit.store, changes)

    def need(self, ids: Sequence[int], *plugins: str) -> None:
        """Record that stored jobs need these plugins, as `NewJob.needing` does. Locks the rows."""
        job_updates.need(self._unit.store, ids, plugins)

    def run_now(self, ids: Sequence[int]) -> list[int]:
        """Make ready those of the jobs that wait only for a time, and return their ids."""
        return job_updates.run_now(self._unit.store, ids)

    def wake(self, keys: Sequence[str]) -> int:
        """Make ready every job that waits on one of the keys, and return how many there were."""
        self._unit.cells.lock(keys)
        return self._unit.store.wake(Query(statuses=PARKED, wait_keys=keys)) if keys else 0

    def park(self, waits: Mapping[int, tuple[str, str]], *, waits_for: str = "other") -> None:
        """Make pending jobs wait for `wake`. Give each job's id its key and a reason for `why`."""
        checked = {job: (as_key(key), storable(reason)) for job, (key, reason) in waits.items()}
        settling.park(self._unit, checked, as_name(waits_for, "waits_for"))

    def cancel(self, ids: Sequence[int], reason: str | None = None) -> list[int]:
        """Cancel those of the jobs that have not ended, and return their ids."""
        return settling.cancel(self._unit, ids, reason and storable(reason))

    def retry(self, ids: Sequence[int], *, delays: Mapping[int, float] | None = None) -> list[int]:
        """Retry those of the jobs that can be, and return their ids. `delays` are seconds by id."""
        seconds = {id: as_seconds((delays or {}).get(id, 0), "A delay") for id in ids}
        return settling.retry(self._unit, seconds)

    def delete(self, ids: Sequence[int]) -> list[int]:
        """Delete those of the jobs that are not running, and return their ids."""
        return settling.delete(self._unit, ids)

    # For an engine

    def settle(self, runs: Sequence[tuple[Claim, Outcome]]) -> dict[int, State]:
        """Apply one outcome per job, and return the new states. A lost claim's job is left out."""
        return settling.settle(self._unit, runs)

    def take_back(self, rows: Sequence[JobRow]) -> list[JobRow]:
        """Count these locked, running jobs as lost, and return them as they are afterwards."""
        return settling.take_back(self._unit, rows)

    def prune(self, rows: Sequence[JobRow]) -> Collection[int]:
        """Delete these locked, ended jobs, and return the ids of those that plugins keep."""
        return settling.prune(self._unit, rows)

    def expire(self, keys: Sequence[str]) -> list[str]:
        """Tell the keepers that their cells have expired, and return the keys that have none."""
        self._unit.notice([KeyEvent("expired", key) for key in filter(self._unit.is_kept, keys)])
        self._unit.lock_kept()  # Their cells come before any others.
        return [key for key in keys if not self._unit.is_kept(key)]


def options_of(jobs: Iterable[NewJob]) -> set[str]:
    """Return the names of the plugins' options that any of the jobs has."""
    texts = {job.options_json for job in jobs}
    return {name for text in texts if text for name in json.loads(text)}

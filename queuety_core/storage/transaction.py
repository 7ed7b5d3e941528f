"""What a plugin can do inside a transaction."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from queuety_core.base.arguments import Duration, as_key, as_name, as_seconds, storable
from queuety_core.hookspecs import Insert
from queuety_core.model.options import PushOptions
from queuety_core.model.records import JobRecord
from queuety_core.model.rows import PARKED, JobRow, NewJob, Query
from queuety_core.storage import job_updates, settling
from queuety_core.storage.cells import live_values, scan
from queuety_core.storage.reports import records_of
from queuety_core.storage.unit_of_work import UnitOfWork

if TYPE_CHECKING:
    from queuety_core.app.queuety import Queuety


class Transaction:
    """Cells and jobs, changed together or not at all.

    Reading a cell locks it until the end, even if it does not exist. To avoid deadlocks, read
    the cells that you need in one `get_many`. Keys that start with `queuety:` are the kernel's.
    """

    def __init__(self, app: "Queuety", unit: UnitOfWork) -> None:
        self.app = app
        self._unit = unit

    @property
    def now(self) -> float:
        """The database's time, in seconds since the epoch."""
        return self._unit.store.now()

    def get(self, key: str, default: Any = None) -> Any:
        """Lock a cell and return its value, or `default` if it is absent or expired."""
        return self.get_many([key]).get(key, default)

    def get_many(self, keys: Iterable[str]) -> dict[str, Any]:
        """Lock cells, and return the values of those that exist."""
        cells, wanted = self._unit.cells, [as_key(key) for key in keys]
        cells.lock(wanted)
        return live_values(map(cells.cell, wanted), self.now)

    def scan(self, prefix: str, *, after: str = "", limit: int | None = None) -> dict[str, Any]:
        """Return cells by the start of their key, in key order, without locking them."""
        self._unit.cells.flush()
        return live_values(scan(self._unit.store, prefix, after, limit), 0)

    def set(self, key: str, value: Any, *, expires_in: Duration | None = None) -> None:
        """Write a cell. The value is stored in its JSON form, or `PayloadError` is raised.

        A `StoredValue` is kept whole, for `StoredValue.from_cell`.
        """
        from queuety_codec.json_form import cell_text

        text = cell_text(value, self.app.settings.max_payload_bytes)
        expiry = None if expires_in is None else self.now + as_seconds(expires_in, "expires_in")
        self._unit.cells.write(as_key(key), text, expiry)

    def remove(self, key: str) -> None:
        """Remove a cell, if it exists."""
        self._unit.cells.write(as_key(key), None)

    def push(
        self, job: Any, payload: Mapping[str, Any] | None = None, **options: Unpack[PushOptions]
    ) -> int:
        """Push a job, as `Queuety.push` does."""
        return self.insert([self.app.prepare(job, payload, **options)])[0]

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        """Store jobs made by `Queuety.prepare`, and return their ids."""
        insert: Insert = self._unit.store.insert
        for name in sorted(options_of(jobs)):
            # Without its plugin the job is stored as it is, and waits for a worker that has it.
            if (option := self.app.plugins._options.get(name)) and option.around_push:
                insert = _wrapped(option.around_push, self, insert)
        return insert(jobs)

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

    def retry(self, ids: Sequence[int]) -> list[int]:
        """Retry those of the jobs that can be retried, and return their ids."""
        return settling.retry(self._unit, dict.fromkeys(ids, 0.0))

    def delete(self, ids: Sequence[int]) -> list[int]:
        """Delete those of the jobs that are not running, and return their ids."""
        return settling.delete(self._unit, ids)


def options_of(jobs: Iterable[NewJob]) -> set[str]:
    """Return the names of the plugins' options that any of the jobs has."""
    texts = {job.options_json for job in jobs}
    return {name for text in texts if text for name in json.loads(text)}


def _wrapped(step: Callable[..., list[int]], tx: Transaction, insert: Insert) -> Insert:
    return lambda jobs: step(tx, jobs, insert)

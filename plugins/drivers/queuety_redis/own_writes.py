"""The changes to jobs that a transaction has made and not yet sent."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from queuety_core import LIVE, Query
from queuety_redis.rows import Fields
from queuety_redis.writes import Write

_KEYS = ("unique_key", "wait_key")
_ReadStored = Callable[[list[int]], Mapping[int, Fields]]


class OwnWrites:
    """A list of writes for the commit, and their effect on each job for the transaction's reads.

    Most transactions read nothing after they write, so the effects are worked out on demand.
    """

    def __init__(self) -> None:
        self.writes: list[Write] = []
        self.ids: set[int] = set()
        """The jobs that were inserted, changed or deleted."""
        self.stored_statuses: dict[int, str] = {}
        """For each job whose first change was an `update` that left its status alone."""
        self._applied = 0
        self._changes: dict[int, Fields] = {}
        self._by_status: dict[str, dict[int, Fields]] = defaultdict(dict)
        self._by_key: dict[tuple[str, str], set[int]] = defaultdict(set)
        """For a column of `_KEYS` and a value, the changed jobs that have it or have had it."""
        self._unread: list[int] = []
        """The changed jobs whose stored keys are not yet in `_by_key`."""

    def add(self, write: Write) -> None:
        if write.ids:
            self.writes.append(write)
        if write.kind != "add_history":
            self.ids.update(write.ids)

    def changes_for(self, query: Query, read: _ReadStored) -> dict[int, Fields]:
        """Return the changed fields of each job that may match now. A new job's are all there."""
        self._catch_up()
        ids: Collection[int] | None = query.ids
        if ids is None and query.unique_key is not None:
            ids = self._with_keys("unique_key", [query.unique_key], read)
        if ids is None and query.wait_keys is not None:
            ids = self._with_keys("wait_key", query.wait_keys, read)
        if ids is not None:
            return {job: self._changes[job] for job in ids if job in self._changes}
        statuses = self._by_status if query.statuses is None else query.statuses
        return dict(each for status in statuses for each in self._by_status[status].items())

    def holder_of(self, key: str, stored_holder: int | None) -> int | None:
        """Return the live job that has a unique key, given the one that has it on the server."""
        if stored_holder is not None and stored_holder not in self.ids:
            return stored_holder
        self._catch_up()
        for job in [stored_holder or 0, *self._by_key.get(("unique_key", key), ())]:
            fields = self._changes.get(job)
            if fields and fields["status"] in LIVE and fields.get("unique_key", key) == key:
                return job
        return None

    def deleted_among(self, ids: Collection[int]) -> set[int]:
        self._catch_up()
        return self.ids.intersection(ids).difference(self._changes)

    def _with_keys(self, column: str, keys: Collection[str], read: _ReadStored) -> list[int]:
        if self._unread:
            for job, fields in read(self._unread).items():
                self._note_keys(job, fields)
            self._unread = []
        return sorted({job for key in keys for job in self._by_key.get((column, key), ())})

    def _note_keys(self, job: int, fields: Fields) -> None:
        for column in _KEYS:
            if key := fields.get(column):
                self._by_key[column, key].add(job)

    def _catch_up(self) -> None:
        for write in self.writes[self._applied :]:
            if write.kind == "delete":
                for job in write.ids:
                    self._forget(job)
            elif not write.kind.endswith("_history"):
                for job, fields in write.changes():
                    self._change(job, fields)
        self._applied = len(self.writes)

    def _change(self, job: int, fields: Fields) -> None:
        status = self.stored_statuses.get(job, "processing")  # `amend` changes only running jobs.
        if job not in self._changes and "id" not in fields:
            self._unread.append(job)
        merged = (self._forget(job) or {"status": status}) | fields
        self._changes[job] = self._by_status[merged["status"]][job] = merged
        self._note_keys(job, fields)

    def _forget(self, job: int) -> Fields | None:
        if fields := self._changes.pop(job, None):
            del self._by_status[fields["status"]][job]
        return fields

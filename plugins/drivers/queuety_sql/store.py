"""The `Store` protocol, on any way to execute a statement."""

import itertools
import operator
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from queuety_core import (
    ENDED,
    LIVE,
    PAUSED,
    AttemptRow,
    Cell,
    DatabaseError,
    Grouping,
    HolderId,
    JobRow,
    Lock,
    NewJob,
    Query,
)
from queuety_sql.batches import Batch, Layout, as_json
from queuety_sql.counts import CountingStore, Difference, Place, Write
from queuety_sql.fitting import rows_within
from queuety_sql.searches import Shape
from queuety_sql.statements import Execute, Statements

_ALL = (*LIVE, *ENDED)
_PARAMS = tuple(f"p_{name}" for name in NewJob._fields)


class SqlStore(CountingStore):
    """Turns each `Store` call into statements, and hands them to `execute`."""

    def __init__(self, sql: Statements, execute: Execute, *, row_locks: bool) -> None:
        """Without `row_locks`, a transaction has locked the whole database from its start."""
        self.sql = sql
        self.execute = execute
        self.send_cells = execute
        """Runs the statements that write cells. Nobody needs their answer, so they can wait."""
        self._row_locks = row_locks
        self._clock_offset: float | None = None
        self.news: set[str | None] = set()

    def run(self, statement: sa.Executable, /, **params: Any) -> list[Any]:
        return self.execute(statement, {f"p_{name}": value for name, value in params.items()})

    def now(self) -> float:
        # Limits need the time again after each wait for a lock. To save those round trips, ask
        # the database once and add the time that has passed here.
        if self._clock_offset is None:
            self.set_clock(self.execute(self.sql.for_now(), {})[0][0])
        return time.monotonic() + (self._clock_offset or 0)

    def set_clock(self, now: float) -> None:
        self._clock_offset = now - time.monotonic()

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        return self._insert_many(jobs) if len(jobs) > 1 else [*map(self._insert_one, jobs)]

    def amend(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any],
        *,
        skip_locked: bool = False,
    ) -> dict[int, str | None]:
        if skip_locked and self._row_locks:
            found = self.run(self.sql.for_lock_ids(), ids=as_json([row[0] for row in rows]))
            ours = {job for (job,) in found}
            rows = [row for row in rows if row[0] in ours]
        if not rows:
            return {}
        batch = Batch.by_id(("token", *columns), rows)
        if len(set(batch.ids)) < len(rows):
            # A job's stale claim came with its live one, and a JSON object holds an id only once.
            singly = [self.amend(columns, [row], shared) for row in rows]
            return {job: holds for changed in singly for job, holds in changed.items()}
        batch.shared = {**shared, **batch.shared}
        changed = self.run_batch(self.sql.for_amend, batch)
        if "status" not in (*columns, *shared):
            return dict(changed)
        self.note_change(rows[0][0], reached=_reached(batch, changed))
        return {job: holds for job, holds, _ in changed}

    def select(self, query: Query, *, lock: Lock = "no", bodies: bool = True) -> list[JobRow]:
        shape, params = _shape(query)
        if query.most_bytes and lock != "no":
            sizes = self.run(self.sql.for_sizes(shape, lock), **params)
            return rows_within(query.most_bytes, sizes, lambda it: self.select(it, bodies=bodies))
        found = self.run(self.sql.for_select(shape, lock, bodies), **params)
        return self.note_read([*map(JobRow._make, found)], lock)

    def ids_containing(self, query: Query, column: str, texts: Sequence[str]) -> list[int]:
        shape, params = _shape(query)
        if shape.statuses == ():
            return []
        params |= {f"text{n}": text for n, text in enumerate(texts)}
        statement = self.sql.for_ids_containing(shape, column, len(texts))
        return [job for (job,) in self.run(statement, **params)]

    def count(self, query: Query, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        shape, params = _shape(query)
        if shape.statuses == ():
            return {}
        if shape.statuses is None and set(shape.conditions) <= {"queue"}:
            shape = shape._replace(statuses=_ALL)
        if counted := self.counted_statuses(query, by):
            shape = shape._replace(statuses=tuple(s for s in shape.statuses or () if s in LIVE))
        counts: Counter[tuple[Any, ...]] = Counter()
        for *key, count in self.run(self.sql.for_count(shape, tuple(by), counted), **params):
            counts[tuple(key)] += count
        return dict(+counts)

    def update(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        attempts: Sequence[AttemptRow] = (),
    ) -> None:
        if rows and columns:
            batch = Batch.by_id(columns, rows)
            with self.noting_update(columns, rows):
                self.run_batch(self.sql.for_update, batch)
            if "status" in columns:
                has_news = not {"ready", "delayed"}.isdisjoint(batch.values_of("status"))
            else:
                has_news = "available_at" in columns
            if has_news:
                self.news.add(None)
        if attempts:
            self.run_batch(self.sql.for_add_history, Batch.of(AttemptRow._fields, attempts))

    def wake(self, query: Query) -> int:
        shape, params = _shape(self.of_live_jobs(query))
        woken = self.run(self.sql.for_wake(shape), **params)
        self.news.update(queue for (queue,) in woken)
        return len(woken)

    def delete(self, ids: Sequence[int]) -> None:
        if ids:
            removed = self.run(self.sql.for_delete(), ids=as_json(ids))
            self.note_change(ids[0], left=((queue, status) for queue, status in removed))
            self.clear_history(ids)

    def clear_history(self, ids: Sequence[int]) -> None:
        self.run(self.sql.for_delete_history(), ids=as_json(ids))

    def history(self, ids: Sequence[int]) -> list[AttemptRow]:
        return [*map(AttemptRow._make, self.run(self.sql.for_history(), ids=as_json(ids)))]

    def next_due(self) -> float | None:
        now, *moments = self.run(self.sql.for_next_due())[0]
        return min((moment - now for moment in moments if moment is not None), default=None)

    def read_cells(self, keys: Sequence[str], *, lock: bool = False) -> list[Cell]:
        statement = self.sql.for_read_cells(lock and self._row_locks)
        rows = self.run(statement, keys=as_json(sorted(set(keys))))
        return [Cell._make(row) for row in rows if row[1] is not None]

    def scan_cells(
        self, prefix: str, *, after: str = "", limit: int, expired_by: float | None = None
    ) -> list[Cell]:
        rows = self.run(
            self.sql.for_scan_cells(expired_by is not None),
            first=max(prefix, after + "\x01"),
            end=prefix + "\U0010ffff" * 2,
            limit=limit,
            expired_by=expired_by,
        )
        return [*map(Cell._make, rows)]

    def write_cells(self, cells: Sequence[Cell]) -> None:
        if kept := [cell for cell in cells if cell.value is not None]:
            for layout, params in Batch.of(Cell._fields, kept).parts(self.sql.encoding):
                self.send_cells(self.sql.for_write_cells(layout), params)
        if removed := [cell.key for cell in cells if cell.value is None]:
            self.send_cells(self.sql.for_remove_cells(), {"p_keys": as_json(removed)})
            self.news.update(key[len(PAUSED) :] for key in removed if key.startswith(PAUSED))

    def places_of(self, ids: Sequence[int]) -> dict[int, Place]:
        found = self.run(self.sql.for_places(), ids=as_json(ids))
        return {job: (queue, status) for job, queue, status in found}

    def adding(self, differences: Sequence[Difference]) -> Write:
        return self.sql.for_add_differences(), {"p_rows": as_json(differences)}

    def take_differences(self) -> list[Difference]:
        return self.run(self.sql.for_take_differences())

    def miscounts(self) -> list[Difference]:
        return self.run(self.sql.for_miscounts())

    def run_batch(self, statement: Callable[[Layout], sa.Executable], batch: Batch) -> list[Any]:
        rows = []
        for layout, params in batch.parts(self.sql.encoding):
            rows += self.execute(statement(layout), params)
        return rows

    def _insert_one(self, job: NewJob) -> int:
        """Send only the fields that are set, since the rest have defaults."""
        self.news.add(job.queue)
        filled = (*itertools.compress(_PARAMS, job), *["p_at"] * (job.at == 0))
        params = dict(zip(_PARAMS, job, strict=True))
        # The holder of the job's key may end between the two statements.
        while not (rows := self.execute(self.sql.for_insert(filled), params)):
            if job.unique_key is None:
                raise DatabaseError(
                    "The database gave no id for a new job. Does a trigger drop it?"
                )
            for holder in self._holders([job.unique_key]).values():
                return holder
        return int(rows[0][0])

    def _insert_many(self, jobs: Sequence[NewJob]) -> list[int]:
        batch = Batch.of(NewJob._fields, jobs)
        self.news.update(batch.values_of("queue"))
        batch.shared = {n: v for n, v in batch.shared.items() if v or (n, v) == ("at", 0)}
        rows = self.run_batch(self.sql.for_insert_many, batch)
        if "unique_key" not in (*batch.shared, *batch.varying):
            if (last_id := self.sql.for_last_id()) is None:
                return sorted([row[0] for row in rows])
            end = self.run(last_id)[0][0] + 1
            return [*range(end - len(jobs), end)]
        plain = iter(sorted([job for job, key in rows if key is None]))
        holders = {key: job for job, key in rows}
        if held := {job.unique_key for job in jobs} - holders.keys() - {None}:
            holders |= self._holders(list(held))
        ids = []
        for job in jobs:
            if (key := job.unique_key) is not None and key not in holders:
                holders[key] = self._insert_one(job)  # Its holder has ended meanwhile.
            ids.append(next(plain) if key is None else holders[key])
        return ids

    def _holders(self, keys: Sequence[str | None]) -> dict[str, int]:
        found = self.run(self.sql.for_key_holders(), keys=as_json(keys))
        return {key: HolderId(job) for key, job in found}


def _reached(batch: Batch, changed: list[Any]) -> Counter[Place]:
    """Count the jobs that `for_amend` returned. Those of a settle all have one status."""
    if "status" in batch.varying:
        statuses = dict(zip(batch.ids, batch.varying["status"], strict=True))
        return Counter((queue, statuses[job]) for job, _, queue in changed)
    queues = Counter(map(operator.itemgetter(2), changed))
    return Counter({(queue, batch.shared["status"]): jobs for queue, jobs in queues.items()})


def _shape(query: Query) -> tuple[Shape, dict[str, Any]]:
    params = {name: value for name, value in vars(query).items() if value is not None}
    params.pop("most_bytes", None)
    statuses, order = params.pop("statuses", None), params.pop("order", None)
    if statuses is not None:
        statuses = tuple(status for status in _ALL if status in statuses)
    if len(params.get("wait_keys", ())) == 1:
        params["wait_key"] = params.pop("wait_keys")[0]  # Lets the index give the order.
    for name in params.keys() & {"ids", "wait_keys"}:
        params[name] = as_json(list(params[name]))
    conditions = tuple(name for name in params if name != "limit")
    return Shape(
        None if statuses == _ALL else statuses, conditions, order, "limit" in params
    ), params

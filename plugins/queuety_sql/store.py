"""The `Store` protocol, on any way to execute a statement."""

import itertools
import operator
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from queuety_core import (
    MUTABLE,
    PAUSED,
    AttemptRow,
    Cell,
    Grouping,
    JobRow,
    Lock,
    NewJob,
    Query,
    group_in,
)
from queuety_sql.batches import Columns, as_json, job_parts, json_parts
from queuety_sql.claims import SqlClaims
from queuety_sql.first_version import ENDED, LIVE
from queuety_sql.migrations import WITH_GROUP_COLUMN
from queuety_sql.schema import Schema
from queuety_sql.searches import Shape
from queuety_sql.statements import Execute, Statements

_ALL = (*LIVE, *ENDED)
_SAVED = operator.itemgetter(*map(JobRow._fields.index, MUTABLE))
_PARAMS = tuple(f"p_{name}" for name in NewJob._fields)


class SqlStore(SqlClaims):
    """Turns each `Store` call into statements, and hands them to `execute`."""

    def __init__(
        self, sql: Statements, execute: Execute, schema: Schema, *, row_locks: bool
    ) -> None:
        """Without `row_locks`, a transaction has locked the whole database from its start."""
        self._stored_schema = schema
        self._sql = sql
        self._execute = execute
        self._row_locks = row_locks
        self._clock_offset: float | None = None
        self.has_news = False
        """Whether a write may have given workers something to do."""

    def additions(self) -> int:
        """Return how many additions the database's schema has. Some may be unknown to this code."""
        return self._stored_schema.additions(self._execute)

    def now(self) -> float:
        # Limits need the time again after each wait for a lock. To save those round trips, ask
        # the database once and add the time that has passed here.
        if self._clock_offset is None:
            self.set_clock(self._execute(self._sql.for_now(), {})[0][0])
        return time.monotonic() + (self._clock_offset or 0)

    def set_clock(self, now: float) -> None:
        self._clock_offset = now - time.monotonic()

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        if len(jobs) == 1:
            return [self._insert_one(jobs[0])]
        return [job for part in job_parts(jobs) for job in self._insert_many(part)]

    def amend(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any],
        *,
        skip_locked: bool = False,
    ) -> dict[int, str | None]:
        if skip_locked and self._row_locks:
            found = self._run(self._sql.for_lock_ids(), ids=as_json([row[0] for row in rows]))
            ours = {job for (job,) in found}
            rows = [row for row in rows if row[0] in ours]
        if not rows:
            return {}
        ids, *others = zip(*rows, strict=True)
        if len(set(ids)) < len(ids):
            # A job's stale claim came with its live one, and a JSON object holds an id only once.
            singly = [self.amend(columns, [row], shared) for row in rows]
            return {job: holds for changed in singly for job, holds in changed.items()}
        same, varying = Columns.of(("token", *columns), others)
        same = {**shared, **same}
        if ("meta" in same or "meta" in varying) and self._has_group_column():
            _add_groups(same, varying)
        statement = self._sql.for_amend(tuple(varying), tuple(same))
        table = list(itertools.zip_longest(ids, zip(*varying.values(), strict=True)))
        changed: dict[int, str | None] = {}
        for part in json_parts(table, dict):
            changed.update(self._run(statement, rows=part, **same))
        return changed

    def select(self, query: Query, *, lock: Lock = "no", bodies: bool = True) -> list[JobRow]:
        shape, params = _shape(query)
        return [*map(JobRow._make, self._run(self._sql.for_select(shape, lock, bodies), **params))]

    def ids_containing(self, query: Query, column: str, texts: Sequence[str]) -> list[int]:
        shape, params = _shape(query)
        if shape.statuses == ():
            return []
        params |= {f"text{n}": text for n, text in enumerate(texts)}
        statement = self._sql.for_ids_containing(shape, column, len(texts))
        return [job for (job,) in self._run(statement, **params)]

    def count(self, query: Query, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        shape, params = _shape(query)
        if shape.statuses == ():
            return {}
        if shape.statuses is None and set(shape.conditions) <= {"queue"}:
            shape = shape._replace(statuses=_ALL)
        counts: Counter[tuple[Any, ...]] = Counter()
        for *key, count in self._run(self._sql.for_count(shape, tuple(by)), **params):
            counts[tuple(key)] += count
        return dict(+counts)

    def save(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow] = ()) -> None:
        if rows:
            for part in json_parts([(row.id, _SAVED(row)) for row in rows], dict):
                self._run(self._sql.for_save(MUTABLE), rows=part)
            self.has_news |= any(row.status in ("ready", "delayed") for row in rows)
        if attempts:
            for part in json_parts([row[:] for row in attempts]):
                self._run(self._sql.for_add_history(), rows=part)

    def wake(self, query: Query) -> int:
        shape, params = _shape(query)
        woken = len(self._run(self._sql.for_wake(shape), **params))
        self.has_news |= woken > 0
        return woken

    def delete(self, ids: Sequence[int]) -> None:
        for statement in (self._sql.for_delete(), self._sql.for_delete_history()) if ids else ():
            self._run(statement, ids=as_json(ids))

    def history(self, ids: Sequence[int]) -> list[AttemptRow]:
        return [*map(AttemptRow._make, self._run(self._sql.for_history(), ids=as_json(ids)))]

    def next_due(self) -> float | None:
        now, *moments = self._run(self._sql.for_next_due())[0]
        return min((moment - now for moment in moments if moment is not None), default=None)

    def read_cells(self, keys: Sequence[str], *, lock: bool = False) -> list[Cell]:
        statement = self._sql.for_read_cells(lock and self._row_locks)
        rows = self._run(statement, keys=as_json(sorted(set(keys))))
        return [Cell._make(row) for row in rows if row[1] is not None]

    def scan_cells(
        self, prefix: str, *, after: str = "", limit: int, expired_by: float | None = None
    ) -> list[Cell]:
        rows = self._run(
            self._sql.for_scan_cells(expired_by is not None),
            first=max(prefix, after + "\x01"),
            end=prefix + "\U0010ffff" * 2,
            limit=limit,
            expired_by=expired_by,
        )
        return [*map(Cell._make, rows)]

    def write_cells(self, cells: Sequence[Cell]) -> None:
        if kept := [cell[:] for cell in cells if cell.value is not None]:
            for part in json_parts(kept):
                self._run(self._sql.for_write_cells(), rows=part)
        if removed := [cell.key for cell in cells if cell.value is None]:
            self._run(self._sql.for_remove_cells(), keys=as_json(removed))
            self.has_news |= any(key.startswith(PAUSED) for key in removed)

    def _insert_one(self, job: NewJob) -> int:
        # The holder of the job's key may end between the two statements.
        while not (rows := self._insert_like(job, many=False)):
            for holder in self._holders([job.unique_key]).values():
                return holder
        return int(rows[0][0])

    def _insert_many(self, jobs: Sequence[NewJob]) -> list[int]:
        rest = jobs[0][1:]
        if not jobs[0].unique_key and all(job[1:] == rest for job in jobs):
            payloads = as_json([job.payload for job in jobs])
            rows = self._insert_like(jobs[0]._replace(payload=payloads), many=True)
            return sorted([row[0] for row in rows])
        same, varying = Columns.of(NewJob._fields, list(zip(*jobs, strict=True)))
        if not varying:
            return [self._insert_one(jobs[0])] * len(jobs)
        self.has_news = True
        if any(map(group_in, varying.get("meta") or [same["meta"]])) and self._has_group_column():
            _add_groups(same, varying)
        filled = {name: value for name, value in same.items() if value or name == "at"}
        statement = self._sql.for_insert_mixed(tuple(filled), tuple(varying))
        rows = self._run(statement, rows=as_json([*zip(*varying.values(), strict=True)]), **filled)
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
        return dict(self._run(self._sql.for_key_holders(), keys=as_json(keys)))

    def _insert_like(self, job: NewJob, *, many: bool) -> list[Any]:
        """Send only the fields that are set, since the rest have defaults."""
        self.has_news = True
        filled = (*itertools.compress(_PARAMS, job), *["p_at"] * (job.at == 0))
        params: dict[str, Any] = dict(zip(_PARAMS, job, strict=True))
        if job.meta and (group := job.group) and self._has_group_column():
            filled, params["p_group_key"] = (*filled, "p_group_key"), group
        return self._execute(self._sql.for_insert(filled, many), params)

    def _has_group_column(self) -> bool:
        """Without it, the group stays in `meta` alone, and the upgrade copies it from there."""
        return self._stored_schema.has(WITH_GROUP_COLUMN, self._execute)


def _add_groups(same: dict[str, Any], varying: dict[str, Sequence[Any]]) -> None:
    if "meta" in same:
        same["group_key"] = group_in(same["meta"])
    else:
        varying["group_key"] = [*map(group_in, varying["meta"])]


def _shape(query: Query) -> tuple[Shape, dict[str, Any]]:
    params = {name: value for name, value in vars(query).items() if value is not None}
    statuses, order = params.pop("statuses", None), params.pop("order", None)
    if statuses is not None:
        statuses = tuple(status for status in _ALL if status in statuses)
    if len(params.get("wait_keys", ())) == 1:
        params["wait_key"] = params.pop("wait_keys")[0]  # Lets the index give the order.
    if "group" in params:
        params["group_key"] = params.pop("group")
    for name in params.keys() & {"ids", "wait_keys"}:
        params[name] = as_json(list(params[name]))
    conditions = tuple(name for name in params if name != "limit")
    return Shape(
        None if statuses == _ALL else statuses, conditions, order, "limit" in params
    ), params

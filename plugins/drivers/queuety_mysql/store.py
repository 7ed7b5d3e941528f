"""The `Store` protocol, on any way to execute a statement."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from queuety_core import (
    LONG_TEXTS,
    PAUSED,
    AttemptRow,
    Cell,
    Grouping,
    JobRow,
    Lock,
    NewJob,
    Query,
)
from queuety_mysql import counts
from queuety_mysql.inserts import insert_jobs
from queuety_mysql.ready_jobs import GROUPED, UNGROUPED
from queuety_mysql.searches import BY_ID, LOCKS, Search, search_for
from queuety_mysql.sql import NOW, Execute, insert, marks, numbers, parts, update_jobs
from queuety_mysql.tables import column_of
from queuety_sql import rows_within

_FLAGS = [place for place, kind in enumerate(JobRow.__annotations__.values()) if kind is bool]
_COLUMNS = [*map(column_of, JobRow._fields)]
_WHOLE = ", ".join(_COLUMNS)
_WITHOUT_BODIES = ", ".join({"payload": "''", "result": "NULL"}.get(n, n) for n in _COLUMNS)
_SIZE = " + ".join(f"COALESCE(LENGTH({column_of(name)}), 0)" for name in LONG_TEXTS)
_GROUPINGS = {name: column_of(name) for name in get_args(Grouping)}
_GROUPINGS["minute"] = "CAST(FLOOR(finished_at / 60) AS SIGNED)"
_CELL = ("cell_key", "content", "expires_at")
_CELLS = f"SELECT {', '.join(_CELL)} FROM queuety_cells"


class MysqlStore(counts.MysqlCounts):
    """Turns each `Store` call into statements. Those that write need a transaction."""

    def __init__(self, execute: Execute, read_outside: Execute | None = None) -> None:
        """`read_outside` is another connection, given if `execute` reads from an old snapshot.

        Such a read is current only if it locks, so then those that decide anything do.
        """
        self.execute = execute
        self._read_outside = read_outside
        self._read_lock = " LOCK IN SHARE MODE" if read_outside else ""
        self._clock_offset: float | None = None
        self.news: set[str | None] = set()
        """Not empty if a write must be announced. Listeners see a new job by themselves."""

    def now(self) -> float:
        if self._clock_offset is None:
            self.set_clock(self.execute(f"SELECT {NOW}", ())[0][0])
        return time.monotonic() + (self._clock_offset or 0)

    def set_clock(self, now: float) -> None:
        self._clock_offset = now - time.monotonic()

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        return insert_jobs(self.execute, jobs, self.now(), self._read_outside)

    def amend(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any],
        *,
        skip_locked: bool = False,
    ) -> dict[int, str | None]:
        if not rows:
            return {}
        running = self.execute(
            "SELECT id, claim_token, holds, queue FROM queuety_jobs FORCE INDEX (PRIMARY) "
            f"WHERE id IN {numbers(row[0] for row in rows)} AND status = 'processing'"
            + LOCKS["skip" if skip_locked else "wait"],
            (),
        )
        claims = {(job, token) for job, token, _, _ in running}
        changes = [(row[0], *row[2:]) for row in rows if (row[0], row[1]) in claims]
        update_jobs(self.execute, columns, changes, shared)
        if "status" in (*columns, *shared):
            queues = {job: queue for job, _, _, queue in running}
            place = columns.index("status") + 1 if "status" in columns else 0
            new = [
                (queues[each[0]], each[place] if place else shared["status"]) for each in changes
            ]
            self.note_change(rows[0][0], reached=new)
        if "holds" in columns:
            return {change[0]: change[columns.index("holds") + 1] for change in changes}
        stored = {job: keys for job, _, keys, _ in running}
        return {change[0]: shared.get("holds", stored[change[0]]) for change in changes}

    def select(self, query: Query, *, lock: Lock = "no", bodies: bool = True) -> list[JobRow]:
        search, columns = search_for(query), _WHOLE if bodies else _WITHOUT_BODIES
        if query.most_bytes and lock != "no":
            sizes = self._find(search, f"id, {_SIZE}", lock)
            return rows_within(
                query.most_bytes, sizes, lambda it: self.select(it, lock=lock, bodies=bodies)
            )
        if query.order != "priority" or query.queue is None or lock != "no":
            return self.note_read([*map(_job_row, self._find(search, columns, lock))], lock)
        # The index keeps a queue's jobs with and without a group apart, each in this order.
        halves = [search.narrowed(f"is_grouped = {flag}") for flag in (0, 1)]
        rows = [_job_row(row) for half in halves for row in self._find(half, columns)]
        return sorted(rows, key=lambda row: (-row.priority, row.id))[: query.limit]

    def ids_containing(self, query: Query, column: str, texts: Sequence[str]) -> list[int]:
        test = " OR ".join([f"LOCATE(%s, {column}) > 0"] * len(texts)) or "FALSE"
        search = search_for(query).narrowed(f"({test})", *texts)
        return [job for (job,) in self._find(search._replace(hint=BY_ID), "id")]

    def count(self, query: Query, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        if _is_of_ready_jobs(query, by):
            others = [status for status in query.statuses or () if status != "ready"]
            return self._count_ready(query.queue, by) | self.count(
                replace(query, statuses=others), by
            )
        if counted := self.counted_statuses(query, by):
            query = self.of_live_jobs(query)
        search, keys = search_for(query), [_GROUPINGS[name] for name in by]
        text, params = search.unordered(", ".join([*keys, "COUNT(*)"])), search.params
        text += f" GROUP BY {', '.join(keys)}" * bool(keys)
        if counted:  # In the same statement, so that a job that ends meanwhile is seen once.
            sums, of_sums = counts.sums(counted, keys, query.queue)
            text, params = f"{text} UNION ALL {sums}", params + of_sums
        found: Counter[tuple[Any, ...]] = Counter()
        for *key, count in self.execute(text, params):
            found[tuple(key)] += int(count or 0)
        return dict(+found)

    def recount_within(self) -> None:
        self.correct_counts(lambda: self.execute(counts.LOCK_RECOUNT, ()))

    def update(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        attempts: Sequence[AttemptRow] = (),
    ) -> None:
        with self.noting_update(columns, rows):
            update_jobs(self.execute, columns, rows, {})
        if "status" in columns:
            place = columns.index("status") + 1
            if any(row[place] in ("ready", "delayed") for row in rows):
                self.news.add(None)
        elif rows and not {"available_at", "group"}.isdisjoint(columns):
            self.news.add(None)
        for part in parts(attempts):
            insert(self.execute, "queuety_attempts", AttemptRow._fields, part)

    def wake(self, query: Query) -> int:
        # A due job that is locked can be skipped, since the next timer finds it. A key is woken
        # only once, so wait for its locked jobs.
        search = search_for(self.of_live_jobs(query))
        found = self._find(search, "id", "skip" if query.wait_keys is None else "wait")
        if found:
            self.news.add(None)
            self.execute(
                "UPDATE queuety_jobs FORCE INDEX (PRIMARY) SET status = 'ready', note = NULL, "
                f"available_at = LEAST(available_at, {NOW}) "
                f"WHERE id IN {numbers(job for (job,) in found)}",
                (),
            )
        return len(found)

    def delete(self, ids: Sequence[int]) -> None:
        if ids:
            places = self.places_of(ids)
            self._delete("queuety_jobs", "PRIMARY", f"id IN {numbers(ids)}")
            self.note_change(ids[0], left=places.values())
            self.clear_history(ids)

    def clear_history(self, ids: Sequence[int]) -> None:
        self._delete("queuety_attempts", "queuety_attempts_job", f"job_id IN {numbers(ids)}")

    def history(self, ids: Sequence[int]) -> list[AttemptRow]:
        columns = ", ".join(AttemptRow._fields)
        text = f"SELECT {columns} FROM queuety_attempts WHERE job_id IN {numbers(ids)} ORDER BY id"
        return [*map(AttemptRow._make, self.execute(text, ()))]

    def next_due(self) -> float | None:
        ((now, *moments),) = self.execute(
            f"SELECT {NOW}, (SELECT MIN(due_at) FROM queuety_jobs), "
            "(SELECT MIN(expires_at) FROM queuety_cells)",
            (),
        )
        return min((moment - now for moment in moments if moment is not None), default=None)

    def read_cells(self, keys: Sequence[str], *, lock: bool = False) -> list[Cell]:
        found = []
        for part in parts([(key,) for key in sorted(set(keys))]):
            if lock:  # FOR UPDATE alone would not lock a key that has no row.
                tail = "ON DUPLICATE KEY UPDATE cell_key = cell_key"
                insert(self.execute, "queuety_cells", ["cell_key"], part, tail)
            text = f"{_CELLS} FORCE INDEX (PRIMARY) WHERE cell_key IN {marks(len(part))}"
            found += self.execute(text + self._read_lock, tuple(key for (key,) in part))
        return [Cell._make(row) for row in found if row[1] is not None]

    def scan_cells(
        self, prefix: str, *, after: str = "", limit: int, expired_by: float | None = None
    ) -> list[Cell]:
        where = "WHERE cell_key >= %s AND cell_key > %s AND cell_key < %s AND content IS NOT NULL"
        params: tuple[Any, ...] = (prefix, after, prefix + "\U0010ffff" * 2)
        if expired_by is None:
            text = f"FORCE INDEX (PRIMARY) {where} ORDER BY cell_key"
        else:
            text = f"FORCE INDEX (queuety_expiring) {where} AND expires_at <= %s ORDER BY 3"
            params += (expired_by,)
        rows = self.execute(f"{_CELLS} {text} LIMIT {int(limit)}{self._read_lock}", params)
        return [*map(Cell._make, rows)]

    def write_cells(self, cells: Sequence[Cell]) -> None:
        tail = "ON DUPLICATE KEY UPDATE content = VALUES(content), expires_at = VALUES(expires_at)"
        for kept in parts([cell for cell in cells if cell.value is not None]):
            insert(self.execute, "queuety_cells", _CELL, kept, tail)
        for removed in parts([cell for cell in cells if cell.value is None]):
            keys = [cell.key for cell in removed]
            self._delete("queuety_cells", "PRIMARY", f"cell_key IN {marks(len(keys))}", *keys)
            self.news.update(key[len(PAUSED) :] for key in keys if key.startswith(PAUSED))

    def insert_copies(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow]) -> None:
        for part in parts(rows):
            insert(self.execute, "queuety_jobs", _COLUMNS, part)
            self.note_change(part[0].id, reached=((row.queue, row.status) for row in part))
        self.update([], [], attempts)

    def _count_ready(self, queue: str | None, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        """Count by group from two indexes, without reading a row of the backlog."""
        rows = self.execute(
            f"SELECT group_key, COUNT(*) FROM {GROUPED} GROUP BY 1 "
            f"UNION ALL SELECT NULL, COUNT(*) FROM {UNGROUPED}",
            (queue, queue),
        )
        return {
            tuple(name if n == "group" else "ready" for n in by): count
            for name, count in rows
            if count
        }

    def _find(self, search: Search, columns: str, lock: Lock = "no") -> list[Any]:
        if self._read_outside and search.hint != BY_ID and search.limit is None:
            # Here a lock through an index takes its gaps too, where every other push inserts. So
            # gather the ids that the snapshot or another connection finds, and lock by those.
            ids = search.unordered("id"), search.params
            if not (found := {job for (job,) in self.execute(*ids) + self._read_outside(*ids)}):
                return []
            search = search._replace(hint=BY_ID).narrowed(f"id IN {numbers(found)}")
        text = search.select(columns) + (LOCKS[lock] or self._read_lock)
        return self.execute(text, search.params)

    def _delete(self, table: str, index: str, where: str, *params: Any) -> None:
        """Only this form takes an index. A scan would wait for rows that it does not delete."""
        self.execute(f"DELETE {table} FROM {table} FORCE INDEX ({index}) WHERE {where}", params)


def _is_of_ready_jobs(query: Query, by: Sequence[Grouping]) -> bool:
    """Whether a count by group and status takes in all of one queue's ready jobs."""
    is_plain = query.queue is not None and query == Query(
        statuses=query.statuses, queue=query.queue
    )
    return is_plain and "ready" in (query.statuses or ()) and set(by) == {"group", "status"}


def _job_row(row: Sequence[Any]) -> JobRow:
    values = list(row)
    for place in _FLAGS:
        values[place] = bool(values[place])
    return JobRow._make(values)

"""The whole `Driver` protocol in plain Python. It doubles as the protocol's worked example."""

import contextlib
import itertools
import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from queuety_core import (
    CLAIM_BYTES,
    LIVE,
    NO_CAPS,
    PAUSED,
    AttemptRow,
    Caps,
    Cell,
    Claim,
    Driver,
    Grouping,
    HolderId,
    InvalidArgument,
    JobRow,
    Listener,
    Lock,
    NewJob,
    Query,
    Store,
)
from queuety_memory.matching import group_of, in_order, matching
from queuety_memory.tables import Cells, Jobs, Table
from queuety_memory.turns import next_in_turn


class MemoryDriver(Driver):
    """Keeps jobs in this process. `clock` gives its time, in seconds since the epoch.

    One lock guards everything, and a transaction keeps what it needs to undo itself.
    """

    location = "memory://"
    shared = False

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._lock = threading.RLock()
        self._last_id = 0
        self._jobs, self._cells = Jobs(), Cells()
        self._attempts = Table[int, tuple[AttemptRow, ...]]()
        self._undo: list[tuple[Table[Any, Any], Any, Any]] = []
        self._depth = 0
        self._last_served: dict[str, dict[int, str]] = defaultdict(dict)
        self._listeners: set[threading.Event] = set()

    @contextlib.contextmanager
    def transaction(self, *, connection: Any = None, exclusive: bool = False) -> Iterator[Store]:
        if connection is not None:
            raise InvalidArgument("connection is to another database than the queue's, memory://.")
        with self._lock:
            mark = len(self._undo)
            self._depth += 1
            try:
                yield self
            except BaseException:
                while len(self._undo) > mark:
                    table, key, value = self._undo.pop()
                    table.put(key, value)
                raise
            finally:
                self._depth -= 1
            if self._undo and not self._depth:
                self._undo.clear()
                self.announce()

    def announce(self, queues: Collection[str] = ()) -> None:
        for event in list(self._listeners):
            event.set()

    def listen(self) -> Listener:
        return _Listener(self._listeners)

    def migrate(self) -> int:
        return 1

    def close(self) -> None:
        """Keep the jobs: an app reopens on its next use."""

    def now(self) -> float:
        return self._clock()

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        with self.transaction():
            return [self._insert(job) for job in jobs]

    def claim(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps = NO_CAPS
    ) -> list[Claim]:
        with self.transaction():
            if PAUSED + queue in self._cells.rows:
                return []
            busy = self._jobs.having("status", "processing")
            running = Counter(row.group or "" for row in busy if row.queue == queue)
            if caps.concurrency:
                limit = min(limit, caps.concurrency - running.total())

            def is_full(group: str) -> bool:
                return bool(group) and running[group] >= (caps.group_concurrency or math.inf)

            now, served = self.now(), self._last_served[queue]
            claim = {
                "status": "processing",
                "token": token,
                "worker": worker,
                "started_at": now,
                "lease_until": now + lease,
            }
            claims, size = list[Claim](), 0
            while len(claims) < limit and size < CLAIM_BYTES:
                if (job := next_in_turn(self._jobs.ready[queue], served, is_full)) is None:
                    break
                row = self._change(job, claim)
                served[row.priority] = row.group or ""
                running[row.group or ""] += 1
                size += len(row.payload.encode()) + len((row.meta or "").encode())
                claims.append(Claim._make(getattr(row, name) for name in Claim._fields))
            return claims

    def ready_queues(self) -> list[str]:
        with self._lock:
            queues = [queue for queue, ready in self._jobs.ready.items() if ready]
            return [queue for queue in queues if PAUSED + queue not in self._cells.rows]

    def amend(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any],
        *,
        skip_locked: bool = False,
    ) -> dict[int, str | None]:
        with self.transaction():
            jobs = self._jobs.rows
            return {
                job: self._change(job, {**dict(zip(columns, values, strict=True)), **shared}).holds
                for job, token, *values in rows
                if job in jobs and (jobs[job].status, jobs[job].token) == ("processing", token)
            }

    def select(self, query: Query, *, lock: Lock = "no", bodies: bool = True) -> list[JobRow]:
        with self._lock:
            return in_order(self._matching(query), query)

    def count(self, query: Query, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        with self._lock:
            rows = self._matching(query)
        return dict(Counter(tuple(group_of(row, name) for name in by) for row in rows))

    def update(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        attempts: Sequence[AttemptRow] = (),
    ) -> None:
        with self.transaction():
            for job, *values in rows:
                self._change(job, dict(zip(columns, values, strict=True)))
            for attempt in attempts:
                earlier = self._attempts.rows.get(attempt.job_id, ())
                self._put(self._attempts, attempt.job_id, (*earlier, attempt))

    def wake(self, query: Query) -> int:
        with self.transaction():
            rows, now = self.select(query), self.now()
            for row in rows:
                available = min(row.available_at, now)
                self._change(row.id, {"status": "ready", "available_at": available, "note": None})
            return len(rows)

    def delete(self, ids: Sequence[int]) -> None:
        with self.transaction():
            for row in self.select(Query(ids=ids)):
                for table in (self._jobs, self._attempts):
                    self._put(table, row.id, None)

    def history(self, ids: Sequence[int]) -> list[AttemptRow]:
        with self._lock:
            return [attempt for job in ids for attempt in self._attempts.rows.get(job, ())]

    def next_due(self) -> float | None:
        with self._lock:
            moments = [row.available_at for row in self._jobs.having("status", "delayed")]
            moments += [moment for moment, _ in self._cells.expiries[:1]]
            return min(moments) - self.now() if moments else None

    def read_cells(self, keys: Sequence[str], *, lock: bool = False) -> list[Cell]:
        with self._lock:
            return [self._cells.rows[key] for key in sorted(self._cells.rows.keys() & keys)]

    def scan_cells(
        self, prefix: str, *, after: str = "", limit: int, expired_by: float | None = None
    ) -> list[Cell]:
        with self._lock:
            if expired_by is None:
                cells = self._cells.starting_with(prefix, after)
            else:
                expired = self._cells.expired_by(expired_by)
                cells = (c for c in expired if c.key.startswith(prefix) and c.key > after)
            return [*itertools.islice(cells, limit)]

    def write_cells(self, cells: Sequence[Cell]) -> None:
        with self.transaction():
            for cell in cells:
                self._put(self._cells, cell.key, None if cell.value is None else cell)

    def last_id(self) -> int:
        return self._last_id

    def begin_copy(self) -> None:
        """Mark nothing, since no other driver can open these jobs."""

    def insert_copies(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow]) -> None:
        with self.transaction():
            for row in rows:
                self._add(row)
            self.update([], [], attempts)

    def finish_copy(self, last_id: int) -> None:
        with self._lock:
            self._last_id = max(self._last_id, last_id)

    def _insert(self, job: NewJob) -> int:
        if job.unique_key:
            for holder in self._matching(Query(statuses=LIVE, unique_key=job.unique_key)):
                return HolderId(holder.id)
        fields, now = job._asdict(), self.now()
        delay, at = fields.pop("delay"), fields.pop("at")
        available = now + delay if at is None else at
        row = JobRow(self._last_id + 1, created_at=now, available_at=available, **fields)
        self._add(row)
        return row.id

    def _add(self, row: JobRow) -> None:
        self._last_id = max(self._last_id, row.id)
        self._put(self._jobs, row.id, row)

    def _matching(self, query: Query) -> list[JobRow]:
        return matching(self._jobs.candidates(query), query)

    def _change(self, job: int, changes: Mapping[str, Any]) -> JobRow:
        self._put(self._jobs, job, row := self._jobs.rows[job]._replace(**changes))
        return row

    def _put(self, table: Table[Any, Any], key: Any, value: Any) -> None:
        self._undo.append((table, key, table.rows.get(key)))
        table.put(key, value)


class _Listener(Listener):
    """An event that every commit sets."""

    def __init__(self, listeners: set[threading.Event]) -> None:
        self._event = threading.Event()
        self._listeners = listeners
        listeners.add(self._event)

    def wait(self, timeout: float) -> bool:
        if heard := self._event.wait(timeout):
            self._event.clear()
        return heard

    def close(self) -> None:
        self._listeners.discard(self._event)

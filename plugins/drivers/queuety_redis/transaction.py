"""A transaction: locks on the server, and writes that wait here for the commit."""

import contextlib
import itertools
import json
import math
import operator
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from queuety_core import (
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
from queuety_redis.own_cells import OwnCells
from queuety_redis.own_writes import OwnWrites
from queuety_redis.plans import conditions_of, in_order, meets
from queuety_redis.reads import Reads, counted
from queuety_redis.rows import Fields, as_cells, as_row, cells_to_send, id_text
from queuety_redis.server import Access, Reply, Server
from queuety_redis.writes import Write, amended


class RedisTransaction(Reads):
    """A `Store` that locks whatever it will write, and lays its own writes over what it reads.

    It begins on the server with its first call. `lua/locks.lua` is the other half.
    """

    def __init__(self, server: Server, lease: float, *, exclusive: bool, upgrading: bool) -> None:
        self._server = server
        self._id = secrets.token_hex(8)
        self._request = {"transaction": self._id, "lease": lease, "is_exclusive": exclusive}
        self._request["is_upgrading"] = upgrading
        self._calls = 0
        self._may_have_begun = False
        self._clock_offset = -math.inf
        self._own = OwnWrites()
        self._cells = OwnCells()
        self._locked_keys: set[str] = set()
        self._locked_jobs: dict[int, Fields | None] = {}
        """Each with its committed fields, if those have been read."""

    def commit(self) -> None:
        if self._may_have_begun:
            bodies: list[str] = []
            writes = [write.to_send(bodies) for write in self._own.writes]
            cells = cells_to_send(self._cells.by_key.values())
            self._call("write", "commit", writes, cells, bodies=bodies)

    def roll_back(self) -> None:
        # If this fails, the locks go once their lease has passed.
        if self._may_have_begun:
            with contextlib.suppress(DatabaseError):
                self._server.call("write", "roll_back", [self._id])

    def now(self) -> float:
        if not self._calls:
            self._read("now")
        return time.monotonic() + self._clock_offset

    # Jobs.

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        if not jobs:
            return []
        keys = [*{job.unique_key for job in jobs if job.unique_key is not None}]
        # The end of one job can push another, and a full server must not refuse that.
        access: Access = "write" if self._locked_jobs else "push"
        stored, first = self._call(access, "reserve", len(jobs), keys).value
        holders = {
            key: self._own.holder_of(key, int(holder) if holder else None)
            for key, holder in zip(keys, stored, strict=True)
        }
        ids, fresh = [], {}
        for new_id, job in enumerate(jobs, first):
            holder = None if job.unique_key is None else holders[job.unique_key]
            if holder is None:
                fresh[new_id] = job
                if job.unique_key is not None:
                    holders[job.unique_key] = new_id
            ids.append(HolderId(holder) if holder else new_id)
        self._own.add(Write.of_new_jobs([*fresh], [*fresh.values()], self.now()))
        return ids

    def amend(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any],
        *,
        skip_locked: bool = False,
    ) -> dict[int, str | None]:
        return self.amend_and_lock(columns, rows, shared, [], skip_locked=skip_locked)[0]

    def amend_and_lock(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any],
        keys: Sequence[str],
        *,
        skip_locked: bool = False,
    ) -> tuple[dict[int, str | None], list[Cell]]:
        """Do `amend`, and lock and read committed cells in the same round trip."""
        ours = [row for row in rows if row[0] in self._own.ids] if self._own.ids else []
        others = [row for row in rows if row[0] not in self._own.ids] if ours else rows
        held: dict[int, str | None] = {}
        cells = []
        if others or keys:
            ids, tokens = [id_text(row[0]) for row in others], [str(row[1]) for row in others]
            stale, holds, cells = self._read("lock_claims", ids, tokens, skip_locked, keys).value
            others, held = amended(others, stale, holds)
            self._locked_jobs |= dict.fromkeys(held)
            self._locked_keys.update(keys)
        if ours:
            running = Query(ids=[row[0] for row in ours], statuses=["processing"])
            found = {(job.id, job.token): job.holds for job in self.select(running, bodies=False)}
            ours = [row for row in ours if (row[0], row[1]) in found]
            held |= {row[0]: found[row[0], row[1]] for row in ours}
        write = Write.of_amendment(columns, [*others, *ours], shared)
        self._own.add(write)
        return held | write.new_holds(), as_cells(cells)

    def select(self, query: Query, *, lock: Lock = "no", bodies: bool = True) -> list[JobRow]:
        return [*map(as_row, self._visible(query, lock, bodies))]

    def count(self, query: Query, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        if not self._own.ids:
            return super().count(query, by)
        return counted(self._visible(replace(query, order=None, limit=None), "no", False), by)

    def update(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        attempts: Sequence[AttemptRow] = (),
    ) -> None:
        ids = [row[0] for row in rows]
        self._lock_jobs(ids + [attempt.job_id for attempt in attempts])
        if "status" not in columns:
            stored = self._committed([job for job in ids if job not in self._own.ids], False)
            self._own.stored_statuses.update((job, row["status"]) for job, row in stored.items())
        self._own.add(Write("update", ids, columns, [row[1:] for row in rows]))
        self._own.add(Write.of_attempts(attempts))

    def wake(self, query: Query) -> int:
        # A key is woken only once, so wait for its locked jobs. The next timer finds a due one.
        jobs = self._visible(query, "skip" if query.wait_keys is None else "wait", False)
        now, ready = self.now(), {"status": "ready", "note": None}
        times = [(min(job["available_at"], now),) for job in jobs]
        self._own.add(Write("update", [job["id"] for job in jobs], ["available_at"], times, ready))
        return len(jobs)

    def delete(self, ids: Sequence[int]) -> None:
        self._lock_jobs(ids)
        self._own.add(Write("delete", [*ids]))

    def clear_history(self, ids: Sequence[int]) -> None:
        """For a migration that rewrites it, and does not read it again before it commits."""
        self._own.add(Write("clear_history", [*ids]))

    def history(self, ids: Sequence[int]) -> list[AttemptRow]:
        kept = set(ids) - self._own.deleted_among(ids)
        added = [
            AttemptRow(*json.loads(text))
            for write in self._own.writes
            if write.kind == "add_history"
            for job, text in zip(write.ids, write.values, strict=True)
            if job in kept
        ]
        return super().history([job for job in ids if job in kept]) + added

    def next_due(self) -> float | None:
        first = self._visible(Query(statuses=["delayed"], order="due", limit=1), "no", False)
        moments = [job["available_at"] for job in first]
        moments += [cell.expires_at for cell in self.scan_cells("", limit=1, expired_by=math.inf)]
        return min(moments) - self.now() if moments else None

    # Cells.

    def read_cells(self, keys: Sequence[str], *, lock: bool = False) -> list[Cell]:
        own = self._cells.by_key
        cells = [own[key] for key in set(keys) if key in own]
        if others := sorted(set(keys).difference(own)):
            cells += as_cells(self._read("read_cells", others, lock).value)
            self._locked_keys.update(others if lock else ())
        return [cell for cell in cells if cell.value is not None]

    def scan_cells(
        self, prefix: str, *, after: str = "", limit: int, expired_by: float | None = None
    ) -> list[Cell]:
        stored = self._stored_cells(prefix, after, limit, expired_by)
        unchanged = (cell for cell in stored if cell.key not in self._cells.by_key)
        cells, own = [*itertools.islice(unchanged, limit)], self._cells.scan(prefix, after)
        if expired_by is None:
            return sorted([*cells, *itertools.islice(own, limit)])[:limit]
        cells += own
        expired = [c for c in cells if c.expires_at is not None and c.expires_at <= expired_by]
        return sorted(expired, key=operator.attrgetter("expires_at"))[:limit]

    def write_cells(self, cells: Sequence[Cell]) -> None:
        if keys := {cell.key for cell in cells} - self._locked_keys:
            self._read("lock_cells", [*keys])
            self._locked_keys |= keys
        self._cells.add(cells)

    # Inside.

    def _visible(self, query: Query, lock: Lock, bodies: bool) -> list[Fields]:
        """Return the matching jobs, as they are after this transaction's writes."""
        unchanged = query
        if query.ids is not None and self._own.ids:
            unchanged = replace(query, ids=[job for job in query.ids if job not in self._own.ids])
        jobs = self._stored(unchanged, lock, bodies, self._own.ids)
        if lock != "no":
            self._locked_jobs.update((job["id"], job) for job in jobs)
        if not self._own.ids:
            return jobs
        if not (changes := self._own.changes_for(query, lambda ids: self._committed(ids, False))):
            return jobs
        stored = self._committed([job for job, new in changes.items() if "id" not in new], bodies)
        changed = [stored.get(job, {}) | fields for job, fields in changes.items()]
        conditions = conditions_of(query)
        return in_order(jobs + [j for j in changed if "id" in j and meets(j, conditions)], query)

    def _committed(self, ids: Sequence[int], bodies: bool) -> dict[int, Fields]:
        """Return the committed fields of jobs that this transaction has locked."""
        known = {job: fields for job in ids if (fields := self._locked_jobs.get(job))}
        unread = [
            job for job in ids if job not in known or (bodies and "payload" not in known[job])
        ]
        read = {job["id"]: job for job in self._stored(Query(ids=unread), "no", bodies)}
        self._locked_jobs |= read
        return known | read

    def _lock_jobs(self, ids: Sequence[int]) -> None:
        if new := [job for job in ids if job not in self._locked_jobs and job not in self._own.ids]:
            self._read("lock_jobs", [*map(id_text, new)])
            self._locked_jobs |= dict.fromkeys(new)

    def _read(self, operation: str, *arguments: Any) -> Reply:
        return self._call("write", operation, *arguments)  # Every call renews the lease.

    def _call(
        self, access: Access, operation: str, *arguments: Any, bodies: Sequence[str] = ()
    ) -> Reply:
        self._may_have_begun = True
        request = self._request | {"calls": self._calls, "insists": True}
        reply = self._server.call(access, operation, arguments, request, bodies)
        self._calls += 1
        # A reply is always a little late, so the latest estimate of the time is the best.
        self._clock_offset = max(self._clock_offset, reply.now - time.monotonic())
        return reply

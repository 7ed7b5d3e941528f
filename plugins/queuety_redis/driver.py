"""The `Driver` protocol on Redis. A worker's frequent calls are one script each."""

import contextlib
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from queuety_core import (
    AttemptRow,
    Caps,
    Cell,
    Claim,
    Conflict,
    DatabaseError,
    GroupInfo,
    InvalidArgument,
    JobRow,
    Listener,
    NewJob,
    Opened,
    Query,
    Settings,
)
from queuety_redis.listener import RedisListener
from queuety_redis.plans import Condition
from queuety_redis.reads import Reads
from queuety_redis.risks import risks_of
from queuety_redis.rows import MAX_ID, as_claims, cells_to_send, id_text
from queuety_redis.server import Reply, Server
from queuety_redis.transaction import RedisTransaction
from queuety_redis.writes import Write, amended

T = TypeVar("T")

_TRIES = 10


class RedisDriver(Reads):
    """Keeps jobs in Redis or Valkey."""

    shared = True

    def __init__(self, url: str, settings: Settings) -> None:
        self._server = Server(url, settings)
        self._lock_lease: float = settings.section("redis").lock_lease
        self.location = self._server.location

    @contextlib.contextmanager
    def transaction(
        self, *, connection: Any = None, exclusive: bool = False
    ) -> Iterator[RedisTransaction]:
        if connection is not None:
            raise InvalidArgument(
                f"connection cannot be used with {self.location}: Redis cannot join another "
                "database's transaction. Push after you commit, or keep the queue in that database."
            )
        store = RedisTransaction(self._server, self._lock_lease, exclusive=exclusive)
        try:
            yield store
            store.commit()
        except BaseException:
            store.roll_back()
            raise

    def listen(self) -> Listener:
        return RedisListener(self._server)

    def migrate(self) -> int:
        return int(self._write("migrate").value)

    def schema_sql(self, since: int) -> list[str]:
        return []

    def close(self) -> None:
        self._server.is_copying = False
        self._server.close()

    def risks(self) -> list[str]:
        """Return a sentence for each of the server's settings that could lose a job."""
        return risks_of(self._server)

    # The writing half of a `Store`.

    def now(self) -> float:
        return float(self._read("now").now)

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        if not jobs:
            return []
        write = Write.of_new_jobs([], list(jobs)).to_send()
        keys = {at: job.unique_key for at, job in enumerate(jobs, 1) if job.unique_key is not None}
        return list(self._server.call("push", "insert", [write, keys]).value)

    def claim(self, queue: str, limit: int, token: int, worker: str, lease: float) -> list[Claim]:
        return self.claim_capped(queue, limit, token, worker, lease, Caps())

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
        write, tokens = Write.of_amendment(columns, rows, shared), [str(row[1]) for row in rows]
        reply = self._write("amend", write.to_send(), tokens, skip_locked)
        changed, held = amended(rows, *reply.value)
        return held | Write.of_amendment(columns, changed, shared).new_holds()

    def save(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow] = ()) -> None:
        self._atomically(lambda store: store.save(rows, attempts))

    def wake(self, query: Query) -> int:
        return self._atomically(lambda store: store.wake(query))

    def delete(self, ids: Sequence[int]) -> None:
        self._atomically(lambda store: store.delete(ids))

    def write_cells(self, cells: Sequence[Cell]) -> None:
        self._write("write_cells", cells_to_send(cells))

    # The optional protocols.

    def claim_capped(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps
    ) -> list[Claim]:
        reply = self._write("claim", queue, limit, str(token), worker, lease, *caps)
        ids, payloads = reply.value
        return as_claims(ids, payloads, reply.rows, token)

    def count_groups(self, queue: str, limit: int) -> list[GroupInfo]:
        ready, running = (_by_group(*each) for each in self._read("count_groups", queue).value)
        found = [GroupInfo(name, ready[name], running[name]) for name in ready | running]
        return sorted(found, key=lambda info: (-info.running, -info.ready, info.name or ""))[:limit]

    def announce(self) -> None:
        with contextlib.suppress(DatabaseError):  # Workers also poll.
            self._write("announce")

    def ready_queues(self) -> list[str]:
        return list(self._read("ready_queues").value)

    def ids_containing(self, query: Query, column: str, texts: Sequence[str]) -> list[int]:
        search = Condition(column, "contains_any", texts)
        return [job["id"] for job in self._stored(query, "no", False, also=[search])]

    @contextlib.contextmanager
    def transaction_locking(
        self, holds: Sequence[Sequence[Any]], keys: Sequence[str]
    ) -> Iterator[Opened]:
        with self.transaction() as store:
            yield Opened(store, *store.amend_and_lock(["holds"], holds, {}, list(keys)))

    def write_cells_if_claimed(self, id: int, token: int, cells: Sequence[Cell]) -> bool:
        reply = self._write("write_cells_if_claimed", id_text(id), str(token), cells_to_send(cells))
        return bool(reply.value)

    def last_id(self) -> int:
        return int(self._read("last_id").value)

    def begin_copy(self) -> None:
        self._server.is_copying = True
        self.migrate()
        self._write("begin_copy")

    def insert_copies(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow]) -> None:
        ids = [self._checked_id(row.id) for row in rows]
        jobs = Write("insert", ids, JobRow._fields[1:], [row[1:] for row in rows])
        writes = [jobs.to_send(), Write.of_attempts(attempts).to_send()]
        self._server.call("push", "commit", [writes, []])

    def finish_copy(self, last_id: int) -> None:
        self._write("finish_copy", str(self._checked_id(last_id)))
        self._server.is_copying = False

    # Inside.

    def _checked_id(self, id: int) -> int:
        if id > MAX_ID // 2:  # This leaves room for the jobs to come.
            raise DatabaseError(f"{self.location} cannot take ids above {MAX_ID // 2}: {id}.")
        return id

    def _atomically(self, work: Callable[[RedisTransaction], T]) -> T:
        for _ in range(_TRIES - 1):
            with contextlib.suppress(Conflict), self.transaction() as store:
                return work(store)
            time.sleep(random.uniform(0, 0.05))
        with self.transaction() as store:
            return work(store)

    def _read(self, operation: str, *arguments: Any) -> Reply:
        return self._server.call("read", operation, arguments)

    def _write(self, operation: str, *arguments: Any) -> Reply:
        return self._server.call("write", operation, arguments)


def _by_group(total: int, names_and_counts: Sequence[str]) -> Counter[str | None]:
    counts = Counter[str | None](
        dict(zip(names_and_counts[::2], map(int, names_and_counts[1::2]), strict=True))
    )
    counts[None] = total - counts.total()
    return counts

"""The `Driver` protocol on Redis. A worker's frequent calls are one script each."""

import contextlib
import random
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from queuety_core import (
    NO_CAPS,
    AttemptRow,
    Caps,
    Cell,
    Claim,
    Conflict,
    DatabaseError,
    Driver,
    HolderId,
    InvalidArgument,
    JobRow,
    Listener,
    NewJob,
    Opened,
    Query,
    Settings,
)
from queuety_redis.listener import ANY_QUEUE, RedisListener
from queuety_redis.reads import Reads
from queuety_redis.risks import lesser_risks
from queuety_redis.rows import MAX_ID, as_cells, as_claims, cells_to_send, id_text
from queuety_redis.server import Reply, Server
from queuety_redis.transaction import RedisTransaction
from queuety_redis.writes import Write, amended
from queuety_upgrade import WORKERS

T = TypeVar("T")

_TRIES = 10


class RedisDriver(Reads, Driver):
    """Keeps jobs in Redis or Valkey."""

    def __init__(self, url: str, settings: Settings) -> None:
        self._server = Server(url, settings, self.migrate)
        self._settings = settings
        # A lock may pass through several silent clients, and the others must go on within a lease.
        usual = min(max(settings.worker.lease / 3, 1), 3)
        self._lock_lease: float = settings.section("redis").lock_lease or usual
        self._accepts_loss: bool = settings.section("redis").accept_loss
        self.location = self._server.location
        self.max_batch = settings.section("redis").max_flow_members

    def transaction(
        self, *, connection: Any = None, exclusive: bool = False
    ) -> contextlib.AbstractContextManager[RedisTransaction]:
        if connection is not None:
            raise InvalidArgument(
                f"connection cannot be used with {self.location}: Redis cannot join another "
                "database's transaction. Push after you commit, or keep the queue in that database."
            )
        return self._transaction(exclusive=exclusive)

    def listen(self) -> Listener:
        return RedisListener(self._server.connections, self._server.channel)

    def migrate(self) -> int:
        """`lua/migrations.lua` has the steps."""
        reply = self._write("create", WORKERS)
        if reply.value["version"] == 1:
            from queuety_upgrade import refuse_old_workers

            refuse_old_workers(as_cells(reply.value["workers"]), reply.now, self.location)
            reply = self._write("migrate_to_2")
        if reply.value["is_unfinished"]:
            from queuety_upgrade import convert_data

            convert_data(lambda: self._transaction(upgrading=True), self.location, self._settings)
        return int(reply.value["version"])

    def close(self) -> None:
        self._server.is_copying = False
        self._server.connections.close()

    def risks(self) -> list[str]:
        found = () if self._accepts_loss else lesser_risks(self._server.settings())
        return [f"{self.location} {risk}" for risk in found]

    # The writing half of a `Store`.

    def now(self) -> float:
        return float(self._read("now").now)

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        if not jobs:
            return []
        bodies: list[str] = []
        write = Write.of_new_jobs([], jobs).to_send(bodies)
        keys = {at: job.unique_key for at, job in enumerate(jobs, 1) if job.unique_key is not None}
        ids = self._server.call("push", "insert", [write, len(jobs), keys], None, bodies).value
        return [job if job > 0 else HolderId(-job) for job in ids] if keys else list(ids)

    def claim(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps = NO_CAPS
    ) -> list[Claim]:
        reply = self._write("claim", queue, limit, str(token), worker, lease, *caps)
        ids, payloads = reply.value
        return as_claims(ids, reply.texts(payloads), reply.rows, token)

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
        bodies: list[str] = []
        arguments = write.to_send(bodies), tokens, skip_locked
        reply = self._server.call("write", "amend", arguments, None, bodies)
        changed, held = amended(rows, *reply.value)
        return held | Write.of_amendment(columns, changed, shared).new_holds()

    def update(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        attempts: Sequence[AttemptRow] = (),
    ) -> None:
        self._atomically(lambda store: store.update(columns, rows, attempts))

    def wake(self, query: Query) -> int:
        return self._atomically(lambda store: store.wake(query))

    def delete(self, ids: Sequence[int]) -> None:
        self._atomically(lambda store: store.delete(ids))

    def write_cells(self, cells: Sequence[Cell]) -> None:
        self._write("write_cells", cells_to_send(cells))

    # The rest of a `Driver`.

    def announce(self, queues: Collection[str] = ()) -> None:
        with contextlib.suppress(DatabaseError):  # Workers also poll.
            self._write("announce", list(queues) or [ANY_QUEUE])

    def ready_queues(self) -> list[str]:
        return list(self._read("ready_queues").value)

    @contextlib.contextmanager
    def transaction_locking(
        self, holds: Sequence[Sequence[Any]], keys: Sequence[str]
    ) -> Iterator[Opened]:
        with self.transaction() as store:
            yield Opened(store, *store.amend_and_lock(["holds", "reserved"], holds, {}, list(keys)))

    def write_cells_if_claimed(
        self, writes: Sequence[tuple[Claim, Sequence[Cell], str | None]]
    ) -> list[int] | None:
        (claim, cells, options), *others = writes
        if others or options:
            return None
        arguments = id_text(claim.id), str(claim.token), cells_to_send(cells)
        return [claim.id] if self._write("write_cells_if_claimed", *arguments).value else []

    def last_id(self) -> int:
        return int(self._read("last_id").value)

    def begin_copy(self) -> None:
        self._server.is_copying = True
        self.migrate()
        self._write("begin_copy")

    def insert_copies(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow]) -> None:
        ids = [self._checked_id(row.id) for row in rows]
        jobs = Write("insert", ids, JobRow._fields[1:], [row[1:] for row in rows])
        bodies: list[str] = []
        writes = [write.to_send(bodies) for write in (jobs, Write.of_attempts(attempts))]
        self._server.call("push", "commit", [writes, []], None, bodies)

    def finish_copy(self, last_id: int) -> None:
        self._write("finish_copy", str(self._checked_id(last_id)))
        self._server.is_copying = False

    def mark_moved(self, target: str | None) -> None:
        self._write("mark_moved", target)

    # Inside.

    @contextlib.contextmanager
    def _transaction(
        self, *, exclusive: bool = False, upgrading: bool = False
    ) -> Iterator[RedisTransaction]:
        store = RedisTransaction(
            self._server, self._lock_lease, exclusive=exclusive, upgrading=upgrading
        )
        try:
            yield store
            store.commit()
        except BaseException:
            store.roll_back()
            raise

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

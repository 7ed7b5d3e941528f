"""The three contracts: what a job, a middleware and a driver are."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal, Protocol, runtime_checkable

from queuety_core.base.errors import DatabaseError
from queuety_core.model.groups import NO_CAPS, Caps
from queuety_core.model.rows import (
    AttemptRow,
    Cell,
    Claim,
    Grouping,
    JobRow,
    Lock,
    NewJob,
    Opened,
    Query,
)


@runtime_checkable
class Job(Protocol):
    """Work to be done. It may also define `middleware()` and `failed(error)`."""

    def handle(self) -> Any:
        """Do the work, as `def` or `async def`. What it returns is stored as the result."""


@runtime_checkable
class Middleware(Protocol):
    """Code around a job."""

    def handle(self, job: Any, next: Any, /) -> Any:
        """Call `next(job)`, or await it in an `async def`, to go on. Not doing so skips the job."""


class Store(Protocol):
    """Reads and writes of jobs and cells. Each call is atomic, and durable once committed."""

    @abstractmethod
    def now(self) -> float:
        """Return the database's time. It advances during a transaction."""

    @abstractmethod
    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        """Store pending jobs and return their ids, in order. Ids rise and are never used again.

        A job whose `unique_key` a live job holds is not stored, and gets the holder's id. That
        is a `HolderId`, unless this very call stored the holder.
        """

    @abstractmethod
    def amend(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any],
        *,
        skip_locked: bool = False,
    ) -> dict[int, str | None]:
        """Write to jobs under their claims. Each row is `(id, token, *values of columns)`.

        Only jobs that are `processing` with that token change; all of them also get the `shared`
        values. Returns the `holds` column of each changed job, by id.
        """

    @abstractmethod
    def select(self, query: Query, *, lock: Lock = "no", bodies: bool = True) -> list[JobRow]:
        """Return the matching jobs. Without `bodies`, `payload` and `result` may be left empty."""

    @abstractmethod
    def count(self, query: Query, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        """Count the matching jobs per distinct value of the columns. Zeros are left out."""

    @abstractmethod
    def update(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        attempts: Sequence[AttemptRow] = (),
    ) -> None:
        """Write to jobs that this transaction has locked, and add to their history.

        Each row is `(id, *values of columns)`, and no job has two.
        """

    @abstractmethod
    def wake(self, query: Query) -> int:
        """Make the matching parked jobs `ready`, available no later than now, without their `note`.

        Returns how many there were.
        """

    @abstractmethod
    def delete(self, ids: Sequence[int]) -> None:
        """Remove jobs and their history."""

    @abstractmethod
    def history(self, ids: Sequence[int]) -> list[AttemptRow]:
        """Return the jobs' stored attempts, in the order they were added."""

    @abstractmethod
    def next_due(self) -> float | None:
        """Return the seconds until a `delayed` job is available or a cell expires, if ever."""

    @abstractmethod
    def read_cells(self, keys: Sequence[str], *, lock: bool = False) -> list[Cell]:
        """Return those of the cells that exist. `lock` also locks the keys that have no cell.

        Before it commits, a transaction writes each key that it locked and found no cell for.
        """

    @abstractmethod
    def scan_cells(
        self, prefix: str, *, after: str = "", limit: int, expired_by: float | None = None
    ) -> list[Cell]:
        """Return cells by key, in code point order; with `expired_by`, the earliest to expire."""

    @abstractmethod
    def write_cells(self, cells: Sequence[Cell]) -> None:
        """Create or replace cells, and remove those whose value is None."""


class Listener(Protocol):
    """Hears about changes that may give a worker something to do."""

    def wait(self, timeout: float) -> bool:
        """Block until a job may have become pending, and return False if the time ran out."""

    def watch(self, queues: Collection[str], kind: str, calling: int = 1) -> bool | None:
        """Want only these queues' news. If one listener of each `kind` acts for all, return whether
        this one does, and wake so many others when it gives that up. Must not block."""
        return None

    def note_look(self) -> None:
        """Note that the worker is about to look, and needs no news of earlier commits."""
        return

    def close(self) -> None: ...


class Driver(Store, Protocol):
    """A database. Any thread may call it, and a `Store` method called on it commits by itself.

    Building one connects to nothing. Its first use creates or upgrades the schema, unless the
    `migrate` setting is off. It raises `DatabaseError` and its subclasses only.

    Derive from this class. The methods that have a body are right for any driver, and are there to
    be overridden where the database has a shorter way.
    """

    location: str
    """Where the jobs are, for people to read. Never holds a password."""

    shared: bool = True
    """Whether other processes can reach the same jobs, as a worker needs."""

    single_writer: bool = False
    """Whether there is one write lock, which a job's own transaction can keep from its worker."""

    max_batch: int | None = None
    """The most jobs for a plugin to store with their cells in one commit, if that stops others."""

    @abstractmethod
    def transaction(
        self, *, connection: Any = None, exclusive: bool = False
    ) -> AbstractContextManager[Store]:
        """Return a store whose writes commit together, or not at all if the block raises.

        An `exclusive` transaction runs beside no other. With the caller's `connection`, the
        writes join the caller's transaction instead, and the caller commits.
        """

    @abstractmethod
    def claim(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps = NO_CAPS
    ) -> list[Claim]:
        """Make the queue's first `ready` jobs `processing`, and return them in order.

        Sets `token`, `worker`, `started_at` and `lease_until`. No job goes to two callers, and
        none is claimed while the queue's `PAUSED` cell exists. The groups of each priority get
        equal turns, oldest first within a group, and jobs without a group share one turn. A job
        that would exceed a cap is passed over: every `processing` job of the queue counts, even
        one that a concurrent call is claiming.
        """

    @abstractmethod
    def ready_queues(self) -> list[str]:
        """Return the queues that have a `ready` job and are not paused."""

    @abstractmethod
    def listen(self) -> Listener:
        """Return a listener that hears of every commit from now on that may make a job ready."""

    @abstractmethod
    def announce(self, queues: Collection[str] = ()) -> None:
        """Wake the listeners of these queues, or of all, since a cap has room again."""

    @abstractmethod
    def migrate(self) -> int:
        """Create or upgrade the schema, and return its version. Safe to call concurrently."""

    @abstractmethod
    def close(self) -> None:
        """Release connections. The driver opens new ones if it is used again."""

    @abstractmethod
    def last_id(self) -> int:
        """Return a number no lower than any id given out, even a deleted job's. At first, 0."""

    @abstractmethod
    def begin_copy(self) -> None:
        """Durably mark the database as an unfinished copy. It may be marked already.

        Until `finish_copy`, a driver that opens it raises `UnfinishedCopy` from each call, even
        `migrate`. Only this driver can use it, and only until it is closed.
        """

    @abstractmethod
    def insert_copies(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow]) -> None:
        """Store jobs exactly as given, ids included, and their history. No id is in use."""

    @abstractmethod
    def finish_copy(self, last_id: int) -> None:
        """See that every new id is above `last_id`, and then remove the mark."""

    def mark_moved(self, target: str | None) -> None:
        """Durably retire the database in favour of the location `target`. None undoes that.

        From then on each push, claim, `select` and write of a cell raises `QueueMoved`, in every
        process. On this driver, `last_id` still answers.
        """
        if target is not None:
            raise DatabaseError(f"The driver of {self.location} cannot mark it as moved.")

    def recount(self) -> None:
        """Correct any counts that are kept beside the jobs, which a user's own SQL passes by."""
        return

    def risks(self) -> list[str]:
        """Return a sentence for each of the server's settings that could lose or leak a job."""
        return []

    def schema_sql(self, since: int) -> list[str]:
        """Return the statements that upgrade a schema of version `since`; 0 stands for none."""
        return []

    def check_own_lock(self, waited: float) -> None:
        """Raise if this job, having waited that many seconds for a write, is waiting for itself.

        It is asked only of a `single_writer`.
        """
        return

    def ids_containing(
        self, query: Query, column: Literal["payload", "meta"], texts: Sequence[str]
    ) -> list[int]:
        """Return the ids that `select` would, but for any whose column has none of the `texts`.

        The query always has a range of ids. The kernel checks each job, so none need be left out.
        """
        return [row.id for row in self.select(query, bodies=False)]

    @contextmanager
    def transaction_locking(
        self, holds: Sequence[Sequence[Any]], keys: Sequence[str]
    ) -> Iterator[Opened]:
        """Begin by writing jobs' `holds` and `reserved` under their claims, and locking cells.

        No job is in `holds` twice. The store may keep written cells back until the commit.
        """
        with self.transaction() as store:
            claimed = store.amend(["holds", "reserved"], holds, {})
            yield Opened(store, claimed, store.read_cells(keys, lock=True))

    def write_cells_if_claimed(
        self, writes: Sequence[tuple[Claim, Sequence[Cell], str | None]]
    ) -> Collection[int] | None:
        """Write each standing claim's cells and any new options, and return those jobs' ids.

        It is a short cut: it may pass over any job, or return None to have a transaction used.
        """
        return None

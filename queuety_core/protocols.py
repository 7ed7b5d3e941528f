"""The three contracts: what a job, a middleware and a driver are."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol, runtime_checkable

from queuety_core.model.groups import Caps, GroupInfo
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

    def now(self) -> float:
        """Return the database's time. It advances during a transaction."""

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        """Store jobs and return their ids, in order. Ids rise and are never used again.

        A job whose `unique_key` a live job holds is not stored, and gets the holder's id.
        """

    def claim(self, queue: str, limit: int, token: int, worker: str, lease: float) -> list[Claim]:
        """Make the queue's first `ready` jobs `processing`, and return them in priority order.

        Sets `token`, `worker`, `started_at` and `lease_until`. No job goes to two callers, and
        none is claimed while the queue's `PAUSED` cell exists.
        """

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

    def select(self, query: Query, *, lock: Lock = "no", bodies: bool = True) -> list[JobRow]:
        """Return the matching jobs. Without `bodies`, `payload` and `result` may be left empty."""

    def count(self, query: Query, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        """Count the matching jobs per distinct value of the columns. Zeros are left out."""

    def save(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow] = ()) -> None:
        """Write the `MUTABLE` columns of jobs that this transaction locked, and add history."""

    def wake(self, query: Query) -> int:
        """Make the matching jobs `ready`, available no later than now, without their `note`.

        Returns how many there were.
        """

    def delete(self, ids: Sequence[int]) -> None:
        """Remove jobs and their history."""

    def history(self, ids: Sequence[int]) -> list[AttemptRow]:
        """Return the jobs' stored attempts, in the order they were added."""

    def next_due(self) -> float | None:
        """Return the seconds until a `delayed` job is available or a cell expires, if ever."""

    def read_cells(self, keys: Sequence[str], *, lock: bool = False) -> list[Cell]:
        """Return those of the cells that exist. `lock` also locks the keys that have no cell.

        Before it commits, a transaction writes each key that it locked and found no cell for.
        """

    def scan_cells(
        self, prefix: str, *, after: str = "", limit: int, expired_by: float | None = None
    ) -> list[Cell]:
        """Return cells by key, in code point order; with `expired_by`, the earliest to expire."""

    def write_cells(self, cells: Sequence[Cell]) -> None:
        """Create or replace cells, and remove those whose value is None."""


class Listener(Protocol):
    """Hears about changes that may give a worker something to do."""

    def wait(self, timeout: float) -> bool:
        """Block until a job may have become pending, and return False if the time ran out."""

    def close(self) -> None: ...


class Driver(Store, Protocol):
    """A database. Any thread may call it, and a `Store` method called on it commits by itself.

    Building one connects to nothing. Its first use creates a missing schema, unless the
    `migrate` setting is off. It raises `DatabaseError` and its subclasses only.
    """

    @property
    def location(self) -> str:
        """Where the jobs are, for people to read. Never holds a password."""

    @property
    def shared(self) -> bool:
        """Whether other processes can reach the same jobs, as a worker needs."""

    def transaction(
        self, *, connection: Any = None, exclusive: bool = False
    ) -> AbstractContextManager[Store]:
        """Return a store whose writes commit together, or not at all if the block raises.

        An `exclusive` transaction runs beside no other. With the caller's `connection`, the
        writes join the caller's transaction instead, and the caller commits.
        """

    def listen(self) -> Listener: ...

    def migrate(self) -> int:
        """Create or upgrade the schema, and return its version. Safe to call concurrently."""

    def schema_sql(self, since: int) -> list[str]:
        """Return the statements that upgrade a schema of version `since`; 0 stands for none."""

    def close(self) -> None:
        """Release connections. The driver opens new ones if it is used again."""


# What follows is optional.


class GroupClaimer(Protocol):
    """A driver that knows each job's group. Without it, jobs go in order and caps are refused.

    Its `claim` gives the groups of each priority equal turns, oldest first within a group. Jobs
    without a group share one turn. Its `select` and `count` take a `GroupQuery`.
    """

    def supports_groups(self) -> bool:
        """Whether all this holds now. It may not until the schema is upgraded."""

    def claim_capped(
        self, queue: str, limit: int, token: int, worker: str, lease: float, caps: Caps
    ) -> list[Claim]:
        """Claim as `claim` does, passing over each job that would exceed a cap.

        Every `processing` job of the queue counts, even one that a concurrent call is claiming.
        """

    def count_groups(self, queue: str, limit: int) -> list[GroupInfo]:
        """Count ready and running jobs by group: most running first, then most ready."""

    def announce(self) -> None:
        """Wake the listeners, since a cap has room again."""


class Copyable(Protocol):
    """A driver that `queuety copy` can fill. It writes and checks the rest with `Store`'s calls."""

    def last_id(self) -> int:
        """Return a number no lower than any id given out, even a deleted job's. At first, 0."""

    def begin_copy(self) -> None:
        """Durably mark the database as an unfinished copy. It may be marked already.

        Until `finish_copy`, a driver that opens it raises `UnfinishedCopy` from each call, even
        `migrate`. Only this driver can use it, and only until it is closed.
        """

    def insert_copies(self, rows: Sequence[JobRow], attempts: Sequence[AttemptRow]) -> None:
        """Store jobs exactly as given, ids included, and their history. No id is in use."""

    def finish_copy(self, last_id: int) -> None:
        """See that every new id is above `last_id`, and then remove the mark."""


# Without any of the rest, the kernel does the same work in more round trips.


class QueueFinder(Protocol):
    """A driver that can tell where there is work, so that empty queues cost a worker nothing."""

    def ready_queues(self) -> list[str]:
        """Return the queues that have a `ready` job and are not paused."""


class SingleWriter(Protocol):
    """A driver with one write lock, which a job's own transaction can keep from its worker."""

    def check_own_lock(self, waited: float) -> None:
        """Raise if this job, having waited that many seconds for a write, is waiting for itself."""


class TextSearcher(Protocol):
    """A driver that can look for text itself, so that a search need not fetch every payload."""

    def ids_containing(
        self, query: Query, column: Literal["payload", "meta"], texts: Sequence[str]
    ) -> list[int]:
        """Return the ids that `select` would, if it also required one of `texts` in the column.

        The query always has a range of ids. The kernel checks each job, so case may be ignored.
        """


class LockingOpener(Protocol):
    """A driver that can begin a transaction and take its first locks in one round trip."""

    def transaction_locking(
        self, holds: Sequence[Sequence[Any]], keys: Sequence[str]
    ) -> AbstractContextManager[Opened]:
        """Begin, do `amend(["holds"], holds, {})` and then `read_cells(keys, lock=True)`.

        No job is in `holds` twice. The store may keep written cells back until the commit.
        """


class ClaimedWriter(Protocol):
    """A driver that can check a claim and write cells in one statement."""

    def write_cells_if_claimed(self, id: int, token: int, cells: Sequence[Cell]) -> bool:
        """Write the cells, none of them a removal, if the job is `processing` with that token.

        Returns whether it is. The claim cannot end between the check and the commit.
        """

"""What plugins give to the kernel through hooks."""

import inspect
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from queuety_core.model.rows import NewJob

if TYPE_CHECKING:
    from concurrent.futures import Future


@dataclass(frozen=True)
class Chore:
    """Periodic work for a worker's supervisor. Every worker runs it, possibly at the same time.

    `run` is called at start-up and then `every` seconds. If it returns a number, the next call
    comes after that many seconds instead.
    """

    name: str
    every: float
    run: Callable[[], float | None]

    def __post_init__(self) -> None:
        if inspect.iscoroutinefunction(self.run):
            raise TypeError(f'The chore "{self.name}" is async, and nothing would await it.')


@dataclass(frozen=True)
class Service:
    """Long-running work for a worker's supervisor, on a thread of its own.

    `run` is a generator function that does a little work before each `yield`. It may yield the
    seconds to rest. If it raises or returns, it is started again. At a shutdown it is closed.
    """

    name: str
    run: Callable[[], Generator[float | None, None, None]]
    patience: float = 60
    """The seconds without a `yield` after which `health` reports it as stuck."""


Insert: TypeAlias = Callable[[Sequence[NewJob]], list[int]]


@dataclass(frozen=True)
class Flag:
    """How `queuety push` offers an option, under the option's name."""

    help: str
    metavar: str = "VALUE"
    parse: Callable[[str, str], Any] | None = None
    """Given the typed text and a name for errors, returns the value. By default it is the text."""


@dataclass(frozen=True)
class Option:
    """An option that a plugin adds to job classes and pushes. Only jobs that have it pay for it."""

    parse: Callable[[Any], Any]
    """Checks the user's value, and returns it as JSON to store, or None to leave the option out."""
    check: Callable[[NewJob], None] | None = None
    """Raises `InvalidArgument` if the option does not go with the rest of the prepared job."""
    around_push: Callable[[Any, Sequence[NewJob], Insert], list[int]] | None = None
    """Given a `Transaction`, stores a batch in which some job has the option. Returns the ids."""
    middleware: Any = None
    """A `Middleware` that wraps each run, outside all other middleware."""
    complete: Callable[[NewJob, Mapping[str, Any]], NewJob] | None = None
    """Given a job that is being prepared and its payload's values, returns the job to store."""
    push_alone: Callable[[Any, NewJob], int | None] | None = None
    """Given the `Store`, spares a single job that transaction: returns its id, or else None."""
    flag: Flag | None = None


@dataclass(frozen=True)
class OpenTransaction:
    """A transaction of the caller's, which the kernel can ask about and roll back."""

    is_open: Callable[[], bool]
    rollback: Callable[[], object]


class CallerConnection:
    """What a caller gave as `connection=`, wrapped by its library's plugin. Drivers get this."""

    def open_transaction(self) -> OpenTransaction | None:
        """Give the present transaction, so that a `complete` without a commit can be caught."""
        return None

    def lend(self, start: Callable[[Any], "Future[Any]"]) -> Awaitable[Any] | None:
        """Return None if another thread may use the connection, as `app.aio` needs.

        Else return an awaitable that calls `start` with a stand-in, runs that one's statements
        until the future is done, and gives the future's result.
        """
        return None


@dataclass(frozen=True)
class AmbientTransaction:
    """A transaction that the calling code is inside, though it gave no `connection=`."""

    connection: Any
    """What to join. None if the transaction is on another database than the queue's."""
    on_commit: Callable[[Callable[..., object]], None]
    """Has a function called after the commit. It may be given a connection that it should join."""
    has_others: bool = False
    """Whether transactions on other databases are open too, so that a push must wait for them."""


@dataclass(frozen=True)
class SettingsSource:
    """Settings that stand in for the config file, such as a web framework's.

    Runners get a pickled copy. A subclass may override the methods.
    """

    name: str
    """What errors call it."""
    values: Mapping[str, Any] = field(repr=False)
    folder: Path
    migrate_command: str = "queuety migrate"
    """What the error about missing tables tells the user to run."""
    timezone: str | None = field(default=None, kw_only=True)
    """The name of the zone in which the application reads times that name none."""

    def set_up(self) -> None:
        """Make the application's modules importable. Called before each app loads its plugins."""

    def redirect(self) -> str | None:
        """Return a URL that replaces the configured one. Asked at an app's first connection."""
        return None

    def connect(self) -> Any | None:
        """Return a new DB-API connection to the URL in `values`, or None for the driver's own."""
        return None

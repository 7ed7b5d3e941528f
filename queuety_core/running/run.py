"""`current()`: what a job and its middleware know about their run, and can do in it."""

# mypy: disable-error-code="empty-body"

import contextlib
import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from queuety_core.app.context import running
from queuety_core.app.queuety import Queuety, Transaction
from queuety_core.base.arguments import Duration, as_key, as_seconds, storable
from queuety_core.base.errors import ConfigError, InvalidArgument, InvalidState
from queuety_core.base.provided import provided
from queuety_core.config.entry_points import provided_in_process
from queuety_core.jobs.registry import by_name
from queuety_core.model.control import Defer, Wait
from queuety_core.model.extensions import OpenTransaction
from queuety_core.model.limits import Limit, WhenBlocked
from queuety_core.model.messages import Message, Request
from queuety_core.model.needs import without_needs
from queuety_core.model.rows import Claim, options_in
from queuety_core.protocols import Middleware
from queuety_core.running.deadline import Deadline
from queuety_core.running.host import Host
from queuety_core.running.run_database import RunDatabase
from queuety_core.running.run_texts import RunTexts
from queuety_core.running.stopper import Stopper
from queuety_core.storage.unit_of_work import UnitOfWork

if TYPE_CHECKING:
    from queuety_core.config.plugins import Plugins

T = TypeVar("T")

active_run: ContextVar["Run"] = running


def current() -> "Run":
    """Return the run of the job that this code is part of."""
    try:
        return active_run.get()
    except LookupError:
        raise InvalidState("current() works only inside a running job or its middleware.") from None


class Run:
    """One run of one job, as the job and its middleware see it.

    `claim`, `host` and `stopper` are for plugins. Most jobs need no part, so each is built at its
    first use.
    """

    middleware: Sequence[Middleware] = ()
    """The layers around this run, the outermost first."""
    job: Any = None
    """The object that the outermost layer was given."""
    together: Sequence[Claim] = ()
    """If this run does the work of several jobs, their claims. The first is `claim`."""
    _before_handle: tuple[Callable[[], None], ...] = ()
    _values: Sequence[Any] = ()
    _has_sent = False
    _attached: tuple[tuple[str, Any], ...] = ()
    _sequel: dict[str, Any] | None = None
    """What `next_attempt` changes in the outcome of a failure."""
    _completion: OpenTransaction | None = None
    """The caller's transaction that `complete` wrote to."""

    def __init__(self, app: Queuety, claim: Claim, host: Host, stopper: Stopper) -> None:
        self.app = app
        self.id = claim.id
        self.name = claim.name
        self.queue = claim.queue
        self.attempt = claim.attempts + 1
        self.claim = claim
        self.host = host
        self.stopper = stopper
        self._parts: dict[object, Any] = {}

    @functools.cached_property
    def meta(self) -> dict[str, Any]:
        """The `meta` that the job was pushed with."""
        return json.loads(self.claim.meta) if self.claim.meta else {}

    @functools.cached_property
    def group(self) -> str | None:
        """The group that the job was pushed in, if any."""
        return self.claim.group

    @functools.cached_property
    def options(self) -> dict[str, Any]:
        """The job's values for the options that plugins declare, in their JSON form."""
        return without_needs(options_in(self.claim))

    @property
    def ran_before(self) -> bool:
        """Whether an earlier run of the job may have entered `handle`."""
        return bool(self.claim.begun)

    @property
    def is_awaited(self) -> bool:
        """Whether other work goes on once this job has ended, and so counts on its having run."""
        meta, hook = self.claim.meta, self.app.plugins.hook
        return bool(meta and hook.queuety_is_awaited(meta=json.loads(meta)))

    @property
    def cancelled(self) -> bool:
        """Whether the job should stop: it was cancelled, or a deadline has passed."""
        if is_due := self.stopper.is_due():
            self.stopper.was_told = True
        return is_due

    def progress(self, fraction: float, message: str = "") -> None:
        """Report how far the job has come, from 0 to 1. Cheap enough to call in a loop."""
        if not 0 <= fraction <= 1:
            raise InvalidArgument(f"fraction must be from 0 to 1, not {fraction!r}.")
        text = storable(self.filtered(str(message)))
        with self.stopper.shield():
            self.host.set_progress(self.claim, float(fraction), text)

    def filtered(self, text: str) -> str:
        """Return a text as it may be stored or shown. Use it before any cutting or escaping."""
        return self._texts.filtered(text)

    def complete(self, connection: Any, result: Any = None) -> None:
        """End the job as `done` inside the caller's transaction.

        Raises `ClaimLost`, which should roll that transaction back, if the job is no longer ours.
        """
        if self.together:
            raise InvalidState("complete() is for one job, and this call does the work of several.")
        connection = self.app._adapted(connection)
        limit, kind = self.app.settings.max_payload_bytes, by_name.get(self.name)
        annotation = kind.return_type if kind else lambda: Any
        stored = None if result is None else self.app.codec.encode_result(result, limit, annotation)
        with self.stopper.shield():
            # A job takes no message once it has ended, and waiting for those under way could mean
            # waiting for a lock that this very transaction holds. So it stores them itself.
            unsent = self.host.unsent(self.claim) if self._has_sent else ()
            self._database.complete(connection, stored, functools.partial(self._store, unsent))
            self._completion = connection.open_transaction()

    @property
    def now(self) -> float:
        """The database's time, in seconds since the epoch. Waits out a database outage."""
        return self._database.read(self.app.driver.now)

    def read(self, key: str, default: Any = None, *, max_age: Duration = 0) -> Any:
        """Return a cell's value without locking it. Waits out a database outage.

        With `max_age`, jobs that were claimed together may share a reading for that long.
        """
        text = self._database.read_cell(as_key(key), as_seconds(max_age, "max_age"))
        return default if text is None else json.loads(text)

    def write(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Set cells that only this job writes, and return the values as they are stored.

        As `transact`, but with nothing to read and lock first, so it takes one round trip.
        """
        limit = self.app.settings.max_payload_bytes
        texts = {as_key(key): self.app.codec.cell_text(v, limit) for key, v in values.items()}
        self.write_texts(texts)
        return {key: json.loads(text) for key, text in texts.items()}

    def write_texts(self, texts: Mapping[str, str], *, needs: Sequence[str] = ()) -> None:
        """As `write`, given valid keys and JSON. It also records that the job `needs` plugins."""
        write = self.app.part(provided_in_process("CellWrites")).write
        self._database.write_cells(lambda: write(self.claim, texts, needs))

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in a transaction that commits only while this run holds the job.

        Waits out a database outage. It may call `work` more than once, but commits only one call.
        """
        return self._database.transact(lambda unit: work(Transaction(self.app, unit)))

    def send(self, channel: str, body: Any, *, linger: float = 0.015) -> None:
        """Give a plugin's `Channel` something to store soon, and before the run's outcome."""
        if self._completion and self._completion.is_open():
            # The caller's transaction has locked the job, and the worker would wait for it.
            raise InvalidState("Nothing more can be stored for a job after complete().")
        with self.stopper.shield():
            self._has_sent = True
            self.host.send(self._message(channel, body)._replace(linger=linger))

    def attach(self, channel: str, body: Any) -> None:
        """Give a `Channel` something to store with the run's outcome, and only if that is."""
        self._attached += ((self._message(channel, body).channel, body),)

    def next_attempt(self, after: Duration | None) -> None:
        """Say what follows if this run fails: an attempt after that long, or with None, no other.

        It beats `max_attempts` and the backoff. The first call counts.
        """
        again = {"is_retried": True, "delay": as_seconds(after or 0, "after")}
        self._sequel = self._sequel or ({"kind": "failed"} if after is None else again)

    def ask(self, channel: str, body: Any) -> Any:
        """Return a `Channel`'s answer, once that is committed with all that was sent to it."""
        with self.stopper.shield():
            return self.host.ask([self._message(channel, body)._replace(linger=0)])[0]

    def note_wait(self, what: str) -> None:
        """Call this at each look while the job waits for other jobs, to have a long wait logged."""
        self._database.note_wait(what)

    def part(self, make: Callable[["Run"], T]) -> T:
        """Return a plugin's own state for this run, which `make` builds when it is first needed."""
        return self._part(make, self)

    @contextlib.contextmanager
    def acting_for(
        self, id: int, name: str, *, meta: dict[str, Any], group: str | None, attempt: int
    ) -> Iterator[None]:
        """Have `current()` describe another job to the enclosed code, which works on its behalf.

        This run stays as it is, and whatever the code does is still done under this run's claim.
        """
        other = _OnBehalf(self)
        other.id, other.name, other.attempt = id, name, attempt
        other.meta, other.group = meta, group
        token = active_run.set(other)
        try:
            yield
        finally:
            active_run.reset(token)

    def before_handle(self, call: Callable[[], None]) -> None:
        """Have a function called once all the middleware has let the job through."""
        self._before_handle += (call,)

    @property
    def plugins(self) -> "Plugins":
        """The app's plugins."""
        return self.app.plugins

    @provided("Run.append")
    def append(self, stream: str, value: Any, *, cap: int) -> bool:
        """Add a value to one of the job's streams. It is stored soon, and before the outcome.

        A stream holds at most `cap` bytes. Returns False once this run alone has passed that.
        """

    @provided("Run.flush")
    def flush(self) -> None:
        """Wait until all that this run has appended is stored."""

    def deadline(self, seconds: Duration) -> contextlib.AbstractContextManager[None]:
        """Stop the enclosed code after `seconds`, and raise `JobTimeout` in its place."""
        length = as_seconds(seconds, "seconds", positive=True)
        tell_host = functools.partial(self.host.set_deadline, self.claim)
        return Deadline(self.stopper, length, tell_host)

    @provided("Run.hold")
    def hold(self, limit: Limit) -> contextlib.AbstractContextManager[None]:
        """Own a slot while the enclosed code runs, and never for longer than this run's claim."""

    @provided("Run.spend")
    def spend(self, limit: Limit) -> None:
        """Take a slot that only lapses: just before `handle`, or at once if that has begun."""

    @provided("Run.adjust")
    def adjust(self, key: str, cost: int) -> None:
        """Replace the cost that this run last spent under a limit's key with the true one."""

    @provided("Run.close_limit")
    def close_limit(self, limit: Limit, seconds: Duration) -> None:
        """Let no job spend under the limit's key for a while, on any worker."""

    @provided("Run.block")
    def block(
        self,
        when_blocked: WhenBlocked,
        reason: str,
        *,
        error: Callable[[str], Exception],
        wait: Defer | Wait,
    ) -> NoReturn:
        """Do what `when_blocked` says: raise `wait`, skip the job, or raise `error(reason)`.

        A job that has already run in part waits instead of being skipped.
        """

    @property
    def _database(self) -> RunDatabase:
        return self._part(RunDatabase, self.app._database, self.claim, self.stopper)

    @property
    def _texts(self) -> RunTexts:
        return self._part(RunTexts, self.together or [self.claim], self.app._text_filters)

    def _part(self, kind: Callable[..., T], *arguments: object) -> T:
        # Several of a job's threads may come here first, and `setdefault` gives all the same one.
        if kind not in self._parts:
            self._parts.setdefault(kind, kind(*arguments))
        part: T = self._parts[kind]
        return part

    def _message(self, channel: str, body: Any) -> Message:
        if channel not in self.app.channels:
            absences = self.plugins.absences()
            raise ConfigError(f'No plugin has a channel named "{channel}".{absences}')
        return Message(channel, self.claim[:2], body, (self.claim.id,))

    def _store(self, messages: Sequence[Message], unit: UnitOfWork) -> None:
        for name in dict.fromkeys(each.channel for each in messages):
            requests = [Request(self.claim, it.body, True) for it in messages if it.channel == name]
            self.app.channels[name].handle(Transaction(self.app, unit), requests)

    def _start(self) -> None:
        """Do what must happen just before `handle`."""
        for call in self._before_handle:
            call()
        if self.together or self.claim.unique_until_started:
            self._database.free_unique_keys(self.together or [self.claim])
        self.stopper.in_handle, self.stopper.has_finished = True, False
        self.stopper.deliver()


class _OnBehalf(Run):
    """Describes one job, and leaves whatever must be remembered to the run of another."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.app, run.claim, run.host, run.stopper)
        self._run, self._parts, self.middleware = run, run._parts, run.middleware

    def complete(self, connection: Any, result: Any = None) -> None:
        self._run.complete(connection, result)

    def send(self, channel: str, body: Any, *, linger: float = 0.015) -> None:
        self._run.send(channel, body, linger=linger)

    def part(self, make: Callable[[Run], T]) -> T:
        return self._run.part(make)

    def before_handle(self, call: Callable[[], None]) -> None:
        self._run.before_handle(call)

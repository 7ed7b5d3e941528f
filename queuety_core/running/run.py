"""`current()`: what a job and its middleware know about their run, and can do in it."""

import contextlib
import functools
import json
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from queuety_core.base.arguments import Duration, as_seconds, storable
from queuety_core.base.errors import (
    InvalidArgument,
    InvalidState,
)
from queuety_core.hookspecs import OpenTransaction
from queuety_core.model.control import Defer, Wait
from queuety_core.model.rows import Claim
from queuety_core.running.deadline import Deadline
from queuety_core.running.host import Host
from queuety_core.running.limits import Limit, WhenBlocked
from queuety_core.running.run_database import RunDatabase
from queuety_core.running.run_slots import RunSlots
from queuety_core.running.stopper import Stopper
from queuety_core.storage.transaction import Transaction

if TYPE_CHECKING:
    from queuety_core.app.queuety import Queuety

T = TypeVar("T")

active_run: ContextVar["Run"] = ContextVar("queuety_run")

active_apps: ContextVar[tuple["Queuety", ...]] = ContextVar("queuety_apps", default=())
"""The apps of the running job and of enclosing `with app:` blocks, innermost last."""


def current() -> "Run":
    """Return the run of the job that this code is part of."""
    try:
        return active_run.get()
    except LookupError:
        raise InvalidState("current() works only inside a running job or its middleware.") from None


class Run:
    """One run of one job, as the job and its middleware see it.

    The work is done by `RunDatabase`, `RunSlots` and the `Stopper`. Most jobs need neither of the
    first two, so they are built on first use.
    """

    _completion: OpenTransaction | None = None
    """The caller's transaction that `complete` wrote to."""

    def __init__(self, app: "Queuety", claim: Claim, host: Host, stopper: Stopper) -> None:
        self.app = app
        self.id = claim.id
        self.name = claim.name
        self.queue = claim.queue
        self.attempt = claim.attempts + 1
        self._claim = claim
        self._host = host
        self._stopper = stopper
        self._parts: dict[type, Any] = {}

    @functools.cached_property
    def meta(self) -> dict[str, Any]:
        """The `meta` that the job was pushed with."""
        return dict(json.loads(self._claim.meta or "{}"))

    @property
    def cancelled(self) -> bool:
        """Whether the job should stop: it was cancelled, or a deadline has passed."""
        if is_due := self._stopper.is_due():
            self._stopper.was_told = True
        return is_due

    def progress(self, fraction: float, message: str = "") -> None:
        """Report how far the job has come, from 0 to 1. Cheap enough to call in a loop."""
        if not 0 <= fraction <= 1:
            raise InvalidArgument(f"fraction must be from 0 to 1, not {fraction!r}.")
        with self._stopper.shield():
            self._host.set_progress(self._claim, float(fraction), storable(str(message)))

    def complete(self, connection: Any, result: Any = None) -> None:
        """End the job as `done` inside the caller's transaction.

        Raises `ClaimLost`, which should roll that transaction back, if the job is no longer ours.
        """
        from queuety_core.jobs.json_values import encode_value

        limit = self.app.settings.max_payload_bytes
        text = None if result is None else encode_value(result, "The result", limit)
        with self._stopper.shield():
            self._database.complete(connection, text)
            self._completion = self.app.plugins.hook.queuety_open_transaction(connection=connection)

    @property
    def now(self) -> float:
        """The database's time, in seconds since the epoch. Waits out a database outage."""
        return self._database.read(self.app.driver.now)

    def read(self, key: str, default: Any = None) -> Any:
        """Return a cell's value without locking it. Waits out a database outage."""
        return self._database.read(lambda: self.app.read(key, default))

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in a transaction that commits only while this run holds the job.

        Waits out a database outage. It may call `work` more than once, but commits only one call.
        """
        return self._database.transact(lambda unit: work(Transaction(self.app, unit)))

    def deadline(self, seconds: Duration) -> contextlib.AbstractContextManager[None]:
        """Stop the enclosed code after `seconds`, and raise `JobTimeout` in its place."""
        length = as_seconds(seconds, "seconds", positive=True)
        tell_host = functools.partial(self._host.set_deadline, self._claim)
        return Deadline(self._stopper, length, tell_host)

    def hold(self, limit: Limit) -> contextlib.AbstractContextManager[None]:
        """Own a slot while the enclosed code runs, and never for longer than this run's claim."""
        return self._slots.hold(limit)

    def spend(self, limit: Limit) -> None:
        """Take a slot that only lapses: just before `handle`, or at once if that has begun."""
        self._slots.spend(limit)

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
        self._slots.block(when_blocked, reason, error, wait)

    # A job's threads may all come here first, and `setdefault` gives them the same object.

    @property
    def _database(self) -> RunDatabase:
        found: RunDatabase = self._parts.get(RunDatabase) or self._parts.setdefault(
            RunDatabase, RunDatabase(self.app._database, self._claim, self._stopper)
        )
        return found

    @property
    def _slots(self) -> RunSlots:
        found: RunSlots = self._parts.get(RunSlots) or self._parts.setdefault(
            RunSlots, RunSlots(self._claim, self._host, self._stopper)
        )
        return found

    def _start(self) -> None:
        """Do what must happen just before `handle`."""
        if RunSlots in self._parts:
            self._slots.take_quotas()
        if self._claim.unique_until_started:
            self._database.free_unique_key()
        self._stopper.in_handle, self._stopper.has_finished = True, False
        self._stopper.deliver()

"""`current()`: what a job and its middleware know about their run, and can do in it."""

import contextlib
import functools
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeVar

from queuety_core.base.arguments import Duration, as_seconds, storable
from queuety_core.base.errors import (
    ClaimLost,
    DatabaseUnavailable,
    InvalidArgument,
    InvalidState,
)
from queuety_core.model.control import Defer, Skip, Wait
from queuety_core.model.outcomes import Outcome
from queuety_core.model.rows import Claim
from queuety_core.running.deadline import Deadline, postponing
from queuety_core.running.limits import Limit, WhenBlocked, as_when_blocked, slot_for
from queuety_core.running.stopper import Stopper
from queuety_core.storage.settling import settle
from queuety_core.storage.slots import Refusal, Release, Take
from queuety_core.storage.transaction import Transaction, transact
from queuety_core.storage.unit_of_work import Ledger
from queuety_core.storage.why import held_by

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


class Host(Protocol):
    """Whoever holds the claim: a supervisor, or `process_next`."""

    def take(self, request: Take) -> Refusal | None: ...
    def release(self, request: Release) -> None: ...
    def set_progress(self, claim: Claim, fraction: float, message: str) -> None: ...
    def set_deadline(self, claim: Claim, deadline: tuple[float, float] | None) -> None: ...


class Run:
    """One run of one job."""

    _asked: tuple[str, ...] = ()
    _held: tuple[str, ...] = ()
    _quotas: tuple[Limit, ...] = ()
    _has_started = False
    _completion: tuple[Any, Any] | None = None
    """The connection or session that `complete` was given, and its transaction."""

    def __init__(self, app: "Queuety", claim: Claim, host: Host, stopper: Stopper) -> None:
        self.app = app
        self.id = claim.id
        self.name = claim.name
        self.queue = claim.queue
        self.attempt = claim.attempts + 1
        self._claim = claim
        self._host = host
        self._stopper = stopper

    @functools.cached_property
    def meta(self) -> dict[str, Any]:
        """The `meta` that the job was pushed with."""
        return dict(json.loads(self._claim.meta or "{}"))

    @property
    def cancelled(self) -> bool:
        """Whether the job should stop: it was cancelled, or a deadline has passed."""
        return self._stopper.is_due()

    def progress(self, fraction: float, message: str = "") -> None:
        """Report how far the job has come, from 0 to 1. Cheap enough to call in a loop."""
        if not 0 <= fraction <= 1:
            raise InvalidArgument(f"fraction must be from 0 to 1, not {fraction!r}.")
        with self._stopper.shield():
            self._host.set_progress(self._claim, float(fraction), storable(str(message)))

    def complete(self, connection: Any, result: Any = None) -> None:
        """End the job as `done` inside the caller's SQLAlchemy transaction.

        Raises `ClaimLost`, which should roll that transaction back, if the job is no longer ours.
        """
        from queuety_core.jobs.json_values import encode_value

        limit = self.app.settings.max_payload_bytes
        text = None if result is None else encode_value(result, "The result", limit)

        def work(ledger: Ledger) -> None:
            self._check_claim(ledger)
            settle(ledger, [(self._claim, Outcome("done", self._stopper.started, result=text))])

        with self._stopper.shield():
            transact(self.app, work, connection=connection)
            owner = connection() if callable(connection) else connection  # A scoped session.
            if hasattr(owner, "get_transaction"):
                self._completion = (owner, owner.get_transaction())

    @property
    def now(self) -> float:
        """The database's time, in seconds since the epoch. Waits out a database outage."""
        with self._off_the_clock():
            return self._patiently(self.app.driver.now)

    def read(self, key: str, default: Any = None) -> Any:
        """Return a cell's value without locking it. Waits out a database outage."""
        with self._off_the_clock():
            return self._patiently(lambda: self.app.read(key, default))

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in a transaction that commits only while this run holds the job.

        Waits out a database outage, and may call `work` more than once.
        """

        def checked(ledger: Ledger) -> T:
            self._check_claim(ledger)
            return work(Transaction(self.app, ledger))

        return self._patiently(lambda: transact(self.app, checked))

    def deadline(self, seconds: Duration) -> contextlib.AbstractContextManager[None]:
        """Stop the enclosed code after `seconds`, and raise `JobTimeout` in its place."""
        length = as_seconds(seconds, "seconds", positive=True)
        tell_host = functools.partial(self._host.set_deadline, self._claim)
        return Deadline(self._stopper, length, tell_host)

    @contextlib.contextmanager
    def hold(self, limit: Limit) -> Iterator[None]:
        """Own a slot while the enclosed code runs, and never for longer than this run's claim."""
        key = slot_for(limit, owned=True, queues=False).key
        if key in self._held:
            yield
            return
        self._asked = tuple({*self._asked, key})
        self._take([limit], owned=True)
        outer = self._held
        try:
            self._held = (*outer, key)
            yield
        finally:
            self._held = outer
            with self._stopper.shield():
                self._host.release(Release(self._claim, key))

    def spend(self, limit: Limit) -> None:
        """Ask for a slot that only lapses. It is taken just before `handle`, with all such."""
        quotas = {quota.key: quota for quota in self._quotas}
        # A start counts once under a key, and must satisfy the strictest who asked.
        if limit.key not in quotas or limit.capacity < quotas[limit.key].capacity:
            self._quotas = tuple((quotas | {limit.key: limit}).values())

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
        if self._waits(as_when_blocked(when_blocked)):
            raise wait
        raise Skip(reason) if when_blocked == "skip" else error(reason)

    def _waits(self, when_blocked: WhenBlocked) -> bool:
        return when_blocked == "defer" or (when_blocked == "skip" and bool(self._claim.begun))

    def _start(self) -> None:
        """Do what must happen just before `handle`."""
        if self._quotas:
            self._take(self._quotas, owned=False)
        if self._claim.unique_until_started:
            freed = {"unique_key": None, "unique_until_started": False}
            with self._off_the_clock():
                self._patiently(lambda: self.app.driver.amend([], [self._claim[:2]], freed))
        self._has_started = True
        self._stopper.deliver()

    def _undo_open_completion(self) -> bool:
        """Roll back a `complete` that was left open, since settling would wait for its lock."""
        owner, transaction = self._completion or (None, None)
        if not (owner and transaction and transaction.is_active):
            return False
        with contextlib.suppress(Exception):
            owner.rollback()
        return True

    def _off_the_clock(self) -> contextlib.AbstractContextManager[None]:
        """Keep an outage from timing out a job whose `handle` has not been called yet."""
        stopper = self._stopper
        if self._has_started or not stopper.deadlines or stopper.is_due():
            return contextlib.nullcontext()
        return postponing(stopper)

    def _take(self, limits: Sequence[Limit], *, owned: bool) -> None:
        slots = [slot_for(lim, owned=owned, queues=self._waits(lim.when_blocked)) for lim in limits]
        with self._off_the_clock(), self._stopper.shield():
            refusal = self._host.take(Take(self._claim, slots, self._asked))
        if refusal is None:
            return
        if refusal.key is None:
            raise self._lost()
        limit = limits[[slot.key for slot in slots].index(refusal.key)]
        wait = Wait(refusal.key, f"It is waiting for {limit.label}.")
        reason = f"Blocked by {limit.label}{held_by(refusal.holders)}."
        self.block(limit.when_blocked, reason, error=limit.error, wait=wait)

    def _check_claim(self, ledger: Ledger) -> None:
        if not ledger.store.amend([], [self._claim[:2]], {"begun": self._claim.begun}):
            raise self._lost()

    def _lost(self) -> ClaimLost:
        return ClaimLost(f"Job {self.id} has ended, or has been given to another worker.")

    def _patiently(self, call: Callable[[], T]) -> T:
        pause = 0.05
        while True:
            try:
                with self._stopper.shield():
                    return call()
            except DatabaseUnavailable:
                if self._stopper.is_due():
                    raise
                time.sleep(pause := min(pause * 2, 1))

"""`current()`: what a job and its middleware know about their run, and can do in it."""

import contextlib
import functools
import json
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from queuety_core.base.arguments import Duration, as_integer, as_key, as_name, as_seconds, storable
from queuety_core.base.errors import (
    InvalidArgument,
    InvalidState,
)
from queuety_core.hookspecs import OpenTransaction
from queuety_core.jobs.registry import by_name
from queuety_core.model.control import Defer, Wait
from queuety_core.model.rows import Cell, Claim, options_in
from queuety_core.running.deadline import Deadline
from queuety_core.running.host import Host
from queuety_core.running.limits import Limit, WhenBlocked
from queuety_core.running.run_database import RunDatabase
from queuety_core.running.run_slots import RunSlots
from queuety_core.running.run_streams import RunStreams
from queuety_core.running.run_texts import RunTexts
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


def _is_awaited(app: "Queuety", claim: Claim) -> bool:
    return bool(claim.meta and app.plugins.hook.queuety_is_awaited(meta=json.loads(claim.meta)))


class Run:
    """One run of one job, as the job and its middleware see it.

    The work is done by the `Stopper`, `RunDatabase`, `RunSlots`, `RunStreams` and `RunTexts`. Most
    jobs need none of the last four, so each is built at its first use.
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
        self._parts: dict[object, Any] = {}

    @functools.cached_property
    def meta(self) -> dict[str, Any]:
        """The `meta` that the job was pushed with."""
        return json.loads(self._claim.meta) if self._claim.meta else {}

    @functools.cached_property
    def group(self) -> str | None:
        """The group that the job was pushed in, if any."""
        return self._claim.group

    @functools.cached_property
    def options(self) -> dict[str, Any]:
        """The job's values for the options that plugins declare, in their JSON form."""
        return options_in(self._claim)

    @property
    def ran_before(self) -> bool:
        """Whether an earlier run of the job may have entered `handle`."""
        return bool(self._claim.begun)

    @property
    def is_awaited(self) -> bool:
        """Whether other work goes on once this job has ended, and so counts on its having run."""
        return _is_awaited(self.app, self._claim)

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
        text = storable(self.filtered(str(message)))
        with self._stopper.shield():
            self._host.set_progress(self._claim, float(fraction), text)

    def filtered(self, text: str) -> str:
        """Return a text as it may be stored or shown. Use it before any cutting or escaping."""
        return self._texts.filtered(text)

    def complete(self, connection: Any, result: Any = None) -> None:
        """End the job as `done` inside the caller's transaction.

        Raises `ClaimLost`, which should roll that transaction back, if the job is no longer ours.
        """
        from queuety_codec.single_values import encode_result

        limit, kind = self.app.settings.max_payload_bytes, by_name.get(self.name)
        annotation = kind.return_type if kind else lambda: Any
        stored = None if result is None else encode_result(result, limit, annotation)
        with self._stopper.shield():
            # A job's streams take nothing once it has ended, and `flush` could wait for a lock that
            # this very transaction holds. So it stores their last entries itself.
            entries = self._host.unstored(self._claim) if RunStreams in self._parts else ()
            self._database.complete(connection, stored, entries)
            self._completion = self.app.plugins.hook.queuety_open_transaction(connection=connection)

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
        from queuety_codec.json_form import cell_text

        limit = self.app.settings.max_payload_bytes
        texts = {as_key(key): cell_text(v, limit) for key, v in values.items()}
        self._database.write_cells([Cell(key, text) for key, text in sorted(texts.items())])
        return {key: json.loads(text) for key, text in texts.items()}

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in a transaction that commits only while this run holds the job.

        Waits out a database outage. It may call `work` more than once, but commits only one call.
        """
        return self._database.transact(lambda unit: work(Transaction(self.app, unit)))

    def append(self, stream: str, value: Any, *, cap: int) -> bool:
        """Add a value to one of the job's streams. It is stored soon, and before the outcome.

        A stream holds at most `cap` bytes. Returns False once this run alone has passed that.
        """
        from queuety_codec.json_form import json_text

        if self._completion and self._completion.is_open():
            # The caller's transaction has locked the job, and the worker would wait for it.
            raise InvalidState("Nothing can be added to a job's stream after complete().")
        text = json_text(value, "The value", self.app.settings.max_payload_bytes)
        return self._streams.append(as_name(stream, "stream"), text, as_integer(cap, "cap"))

    def flush(self) -> None:
        """Wait until all that this run has appended is stored."""
        self._streams.flush()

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

    def adjust(self, key: str, cost: int) -> None:
        """Replace the cost that this run last spent under a limit's key with the true one."""
        if (spent := self._slots.spent.get(key)) is None or spent.limit.cost is None:
            raise InvalidState(f'This run has spent no cost under the key "{key}".')
        if difference := as_integer(cost, "cost", least=0) - spent.limit.cost:
            slot = self._slots.slot_for(spent.limit, owned=False)
            self._database.edit_limit(slot.key, lambda it: it.adjust(spent.lapses_at, difference))
            self._slots.spent[key] = spent._replace(limit=replace(spent.limit, cost=cost))

    def close_limit(self, limit: Limit, seconds: Duration) -> None:
        """Let no job spend under the limit's key for a while, on any worker."""
        slot, length = self._slots.slot_for(limit, owned=False), as_seconds(seconds, "seconds")
        self._database.edit_limit(slot.key, lambda it: it.close(slot, length))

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

    @property
    def _database(self) -> RunDatabase:
        return self._part(RunDatabase, self.app._database, self._claim, self._stopper)

    @property
    def _slots(self) -> RunSlots:
        is_awaited = functools.partial(_is_awaited, self.app, self._claim)
        filtered = self._texts.filtered
        return self._part(RunSlots, self._claim, self._host, self._stopper, is_awaited, filtered)

    @property
    def _streams(self) -> RunStreams:
        return self._part(RunStreams, self._claim, self._host, self._stopper)

    @property
    def _texts(self) -> RunTexts:
        return self._part(RunTexts, self._claim, self.app._text_filters)

    def _part(self, kind: Callable[..., T], *arguments: object) -> T:
        # Several of a job's threads may come here first, and `setdefault` gives all the same one.
        part: T = self._parts.get(kind) or self._parts.setdefault(kind, kind(*arguments))
        return part

    def _start(self) -> None:
        """Do what must happen just before `handle`."""
        if RunSlots in self._parts:
            self._slots.take_quotas()
        if self._claim.unique_until_started:
            self._database.free_unique_key()
        self._stopper.in_handle, self._stopper.has_finished = True, False
        self._stopper.deliver()

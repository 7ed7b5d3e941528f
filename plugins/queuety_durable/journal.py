"""One run's view of its job's stored steps. The sync and async functions share it."""

import contextlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from queuety_core import Defer, Duration, Fail, PayloadError, Transaction, Wait, current
from queuety_durable import writes
from queuety_durable.cells import Header, Records, key_of, lock_header, read_records
from queuety_durable.errors import Stop, timed_out
from queuety_durable.step_context import UsedName, inside

if TYPE_CHECKING:
    import asyncio


class _Snapshot(NamedTuple):
    """What was stored, and the database's time, when the run first used a step."""

    header: Header
    records: Records
    now: float


class Journal:
    """Gives one run the steps that earlier runs stored, and stores those that it finishes."""

    def __init__(self, job_id: int) -> None:
        self.steps_in_flight: set[asyncio.Future[None]] = set()
        self._job_id = job_id
        self._used: set[UsedName] = set()
        self._pause: Defer | Wait | None = None
        self._snapshot: _Snapshot | None = None
        self._snapshot_lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._snapshot is not None

    def open(self) -> _Snapshot:
        """Return what was stored when this run first asked. It takes one transaction."""

        def read(tx: Transaction) -> _Snapshot:
            return _Snapshot(lock_header(tx, self._job_id), read_records(tx, self._job_id), tx.now)

        with self._snapshot_lock:
            self._snapshot = self._snapshot or current().transact(read)
            return self._snapshot

    def use(self, kind: str, name: str) -> None:
        """Check that the run may go on to this step, sleep or wait."""
        if self._pause:
            raise self._pause  # Else a `finally` block would run its steps before the wait ends.
        if current().cancelled:
            raise Stop
        if UsedName(kind, name) in self._used:
            raise Fail(
                f'The {kind} name "{name}" is used twice in one run, so the second would get what '
                f'was stored for the first. In a loop, number them, as in f"{name}-{{index}}".'
            )
        self._used.add(UsedName(kind, name))

    @contextlib.contextmanager
    def pausing(self) -> Iterator[None]:
        try:
            yield
        except (Defer, Wait) as pause:
            self._pause = pause
            raise

    def has_step(self, name: str) -> bool:
        entry = self.open().records.steps.get(name)
        return entry is not None and not entry.undone

    def value_of(self, name: str) -> Any:
        return self.open().records.values[name]

    @contextlib.contextmanager
    def performing(self, name: str) -> Iterator[None]:
        """Enclose the call of a step's function."""
        header, records, _ = self.open()
        # An undone step needs a new key, or the other side would answer with the undone effect.
        times_undone = records.steps[name].times_undone if name in records.steps else 0
        try:
            with inside(f'the step "{name}"', header.idempotency_key("step", times_undone, name)):
                yield
        except BaseException:
            self._used.discard(UsedName("step", name))  # Nothing is stored, so it may be retried.
            raise

    def store(self, name: str, value: Any, owes_undo: bool) -> Any:
        try:
            return current().transact(
                lambda tx: writes.store_step(tx, self._job_id, name, value, owes_undo)
            )
        except PayloadError as error:
            raise Fail(
                f'The step "{name}" ran, but what it returned cannot be stored. {error} '
                "Return JSON values, such as an id."
            ) from None

    def sleep(self, name: str, seconds: Duration) -> None:
        _, records, opened_at = self.open()
        if name in records.sleeps and (records.sleeps[name].until or 0) <= opened_at:
            return
        left = current().transact(lambda tx: writes.sleep_left(tx, self._job_id, name, seconds))
        if left > 0:
            raise Defer(left, f'It is sleeping at "{name}".')

    def wait_for(self, name: str, timeout: Duration | None) -> Any:
        records = self.open().records
        if name in records.signals and name in records.waits and not records.waits[name].timed_out:
            return records.signals[name]
        entry, arrived, value, now = current().transact(
            lambda tx: writes.look_for_signal(tx, self._job_id, name, timeout)
        )
        if entry.timed_out:
            raise timed_out(name)
        if arrived:
            return value
        left = None if entry.until is None else entry.until - now
        key = key_of(self._job_id, "signal", name)
        raise Wait(key, f'It is waiting for the signal "{name}".', left)

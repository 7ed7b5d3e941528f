"""One run's view of its job's stored steps. The sync and async functions share it."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from queuety_core import (
    Defer,
    Duration,
    Fail,
    InvalidArgument,
    PayloadError,
    QueuetyError,
    Transaction,
    UnknownJob,
    Wait,
    as_seconds,
    current,
)
from queuety_durable import child_work, children, signals, values, writes
from queuety_durable.cells import (
    ChildId,
    Header,
    Records,
    StepEntry,
    key_of,
    lock_header,
    read_records,
    step_key_of,
)
from queuety_durable.errors import Stop, timed_out
from queuety_durable.header_writer import HeaderWriter, approximate_now
from queuety_durable.step_context import Inside, UsedName
from queuety_durable.values import StepFunction

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")


class _Snapshot(NamedTuple):
    """What was stored, and the database's time, when the run first used a step."""

    records: Records
    now: float
    retries: int


_NOTHING = _Snapshot(Records.of(0, {}), 0, 0)


class Journal:
    """Gives one run the steps that earlier runs stored, and stores those that it finishes."""

    def __init__(self, job_id: int) -> None:
        self.steps_in_flight: set[asyncio.Future[None]] = set()
        self._job_id = job_id
        self._used: set[UsedName] = set()
        self._pause: Defer | Wait | None = None
        self._snapshot: _Snapshot | None = None
        self._snapshot_lock = threading.Lock()
        self._header = HeaderWriter(job_id)
        self._reached: set[UsedName] = set()
        self._has_left_the_record = False

    @property
    def is_ready(self) -> bool:
        """Whether `make_ready` has nothing left to do."""
        return bool(self._snapshot and self._header.stored_seed)

    def make_ready(self) -> None:
        """Do now what a step might otherwise wait for on the event loop."""
        self.open()
        self._header.seed()

    @property
    def is_replaying(self) -> bool:
        if self._has_left_the_record:
            return False
        return not self._reached.issuperset(self._stored_names)

    @functools.cached_property
    def _stored_names(self) -> set[UsedName]:
        records = self.open().records
        steps = [name for name, entry in records.steps.items() if not entry.undone]
        steps += [name for name in records.tried if name not in records.steps]
        names = {
            "step": steps,
            "sleep": records.sleeps,
            "signal": records.waits,
            "child": records.children,
        }
        return {UsedName(kind, name) for kind in names for name in names[kind]}

    def open(self) -> _Snapshot:
        """Return what was stored when this run first asked. For a new job, that takes no read."""
        return self._snapshot or self._read_snapshot()

    def _read_snapshot(self) -> _Snapshot:
        def read(tx: Transaction) -> _Snapshot:
            header = lock_header(tx, self._job_id)
            return _Snapshot(read_records(tx, self._job_id), tx.now, header.retries)

        with self._snapshot_lock:
            if self._snapshot is None:
                self._snapshot = current().transact(read) if self._header.exists() else _NOTHING
            return self._snapshot

    def use(self, kind: str, name: str) -> None:
        """Check that the run may go on to this step, sleep, wait or child."""
        if self._pause:
            raise self._pause  # Else a `finally` block would run its steps before the wait ends.
        if current().cancelled:
            raise Stop
        if (used := UsedName(kind, name)) in self._used:
            raise Fail(
                f'The {kind} name "{name}" is used twice in one run, so the second would get what '
                f'was stored for the first. In a loop, number them, as in f"{name}-{{index}}".'
            )
        self._used.add(used)
        self._reached.add(used)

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

    def value_of(self, name: str, function: StepFunction) -> Any:
        return values.read(name, self.open().records.values[name], function)

    def performing(self, name: str) -> Inside:
        """Enclose the call of a step's function."""
        self._has_left_the_record = True
        return Inside(
            f'the step "{name}"',
            lambda: step_key_of(self._header.seed(), name, self._times_undone(name)),
            # Nothing is stored, so it may be retried.
            on_error=lambda: self._used.discard(UsedName("step", name)),
        )

    def note_tried(self, name: str) -> None:
        """Record that the run came as far as a step that raised, for `is_replaying`."""
        if name not in self.open().records.tried and not current().cancelled:
            with contextlib.suppress(QueuetyError):  # The step's own error is the one to show.
                self._header.write(lambda old: (old, {key_of(self._job_id, "tried", name): True}))

    def store(self, name: str, value: Any, function: StepFunction, owes_undo: bool) -> Any:
        """Record a finished step, and return its value as later runs will get it."""
        step_key, value_key = (
            key_of(self._job_id, "step", name),
            key_of(self._job_id, "value", name),
        )
        stored = values.encode(value, function)
        now, times_undone = approximate_now(), self._times_undone(name)

        def change(old: Header) -> tuple[Header, dict[str, Any]]:
            new = old.after_step(owes_undo)
            entry = StepEntry(new.entries, now, owes_undo, times_undone=times_undone)
            return new, {step_key: vars(entry), value_key: stored}

        self._header.write(change)
        return values.decode(name, stored, function)

    def sleep(self, name: str, seconds: Duration) -> None:
        records, opened_at, _ = self.open()
        if name in records.sleeps and (records.sleeps[name].until or 0) <= opened_at:
            return
        left = self._transact(lambda tx: writes.sleep_left(tx, self._job_id, name, seconds))
        if left > 0:
            raise Defer(left, f'It is sleeping at "{name}".', waits_for="sleep")

    def wait_for(self, name: str, timeout: Duration | None) -> Any:
        records = self.open().records
        if name in records.signals and name in records.waits and not records.waits[name].timed_out:
            return signals.value_in(name, records.signals[name])
        entry, signal, now = self._transact(
            lambda tx: writes.look_for_signal(tx, self._job_id, name, timeout)
        )
        if entry.timed_out:
            raise timed_out(name)
        if signal:
            return signals.value_in(name, signal)
        left = None if entry.until is None else entry.until - now
        key = key_of(self._job_id, "signal", name)
        raise Wait(key, f'It is waiting for the signal "{name}".', left, waits_for="signal")

    def child(self, name: str, work: object, timeout: Duration | None) -> Any:
        records, now, retries = self.open()
        child = ChildId(self._job_id, name)
        status = children.status_in(records, child)
        if status is None or status.must_restart(retries):
            self._has_left_the_record = True
            return self._start_child(child, work, timeout)
        entry = status.entry
        if status.ending is None and entry.until is not None and entry.until <= now:
            status = self._transact(lambda tx: children.time_out(tx, child, entry))
        return status.value(now)

    def _start_child(self, child: ChildId, work: object, timeout: Duration | None) -> Any:
        try:
            seconds = None if timeout is None else as_seconds(timeout, "timeout")
            push = child_work.prepare(child, work)
            status = self._transact(lambda tx: children.start(tx, child, push, seconds))
        except (InvalidArgument, PayloadError, UnknownJob) as error:
            raise Fail(f'The child "{child.name}" cannot be pushed. {error}') from None
        return status.value(now=status.entry.at)

    def _times_undone(self, name: str) -> int:
        entry = self.open().records.steps.get(name)
        return entry.times_undone if entry else 0

    def _transact(self, work: Callable[[Transaction], T]) -> T:
        with self._header.changing():
            return current().transact(work)

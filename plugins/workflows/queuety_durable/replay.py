"""Finds a stopped job's undo functions, which cannot be stored, by running `handle` again.

Stored steps and children give their values, sleeps pass, and nothing is called or pushed. The undos
run where the last of them is found, so that what `handle` has opened by then is still open.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from queuety_core import Fail, Skip, StoredValue, current
from queuety_durable import children, signals, values, writes
from queuety_durable.cells import ChildId, Header, Records, idempotency_key_of, step_key_of
from queuety_durable.errors import CutShort, NotStored, Stop, timed_out
from queuety_durable.step_context import Inside, UsedName
from queuety_durable.values import StepFunction, UnstoredValue

if TYPE_CHECKING:
    import asyncio

UndoFunction = Callable[[Any], object]


@dataclass(frozen=True)
class OwedUndo:
    """The undo of one stored step, ready to be called."""

    job_id: int
    name: str
    function: UndoFunction | None
    value: Any
    key: str

    @contextlib.contextmanager
    def performing(self) -> Iterator[None]:
        if current().cancelled:
            raise Stop
        try:
            with Inside(f'the undo of "{self.name}"', lambda: self.key):
                yield
        except Exception as error:
            error.add_note(f'While undoing the step "{self.name}" of job {self.job_id}.')
            raise

    def store(self) -> None:
        undone = self.function is not None
        current().transact(lambda tx: writes.store_undo(tx, self.job_id, self.name, undone=undone))


class Replay:
    """Takes the place of the `Journal` while `handle` runs again only to find its undos."""

    undo_task: "asyncio.Task[None] | None" = None
    error: BaseException | None = None
    """What an undo raised, or what kept `handle` from reaching them all."""

    def __init__(self, job_id: int, header: Header, records: Records) -> None:
        self._job_id, self._header, self._records = job_id, header, records
        owed = [name for name, entry in records.steps.items() if entry.owes_undo]
        self.owed = sorted(owed, key=lambda name: -records.steps[name].number)
        self._found: dict[str, tuple[StepFunction, UndoFunction | None]] = {}
        self._used: set[UsedName] = set()
        self._reached_unfinished_step = False

    @property
    def has_found_all(self) -> bool:
        return len(self._found) == len(self.owed)

    @property
    def missing(self) -> list[str]:
        return [name for name in self.owed if name not in self._found]

    @property
    def with_undo(self) -> list[str]:
        """The steps for which `handle` gave an undo."""
        return [name for name in self.owed if name in self._found and self._found[name][1]]

    def use(self, kind: str, name: str) -> None:
        if self.has_found_all or UsedName(kind, name) in self._used:
            raise Stop
        self._used.add(UsedName(kind, name))

    def reach(self, name: str, function: StepFunction, undo: UndoFunction | None) -> None:
        """Note that `handle` has come to a step."""
        if name not in self._records.steps:
            self._reached_unfinished_step = True
            raise NotStored(f'The step "{name}" never finished.')
        if self._records.steps[name].owes_undo:
            self._found[name] = function, undo

    def value_of(self, name: str, function: StepFunction) -> Any:
        """Return a new copy each time, since `handle` may change what it is given."""
        return values.decode(name, StoredValue.from_cell(self._records.values[name]), function)

    def wait_for(self, name: str) -> Any:
        if name in self._records.waits and self._records.waits[name].timed_out:
            raise timed_out(name)
        if name not in self._records.signals:
            raise Stop
        return signals.value_in(name, self._records.signals[name])

    def child(self, name: str) -> Any:
        status = children.status_in(self._records, ChildId(self._job_id, name))
        if status is None or status.ending is None:
            raise Stop
        return status.value(now=0)

    def undos(self) -> Iterator[OwedUndo]:
        """Yield the undos that were found, that of the latest step first."""
        for name in self.owed:
            if name in self._found:
                function, undo = self._found[name]
                seed, times_undone = self._header.seed, self._records.steps[name].times_undone
                try:
                    value = self.value_of(name, function)
                except Fail as error:
                    value = UnstoredValue(error.reason, step_key_of(seed, name, times_undone))
                key = idempotency_key_of(seed, "undo", times_undone, name)
                yield OwedUndo(self._job_id, name, undo, value, key)

    @contextlib.contextmanager
    def keeping_errors(self) -> Iterator[None]:
        """Enclose the undos. They run within `handle`, which must not hide what they raise."""
        try:
            yield
        except Exception as error:
            self.error = error
        except Skip as skip:
            self.error = Fail("An undo raised Skip. One that has nothing to do must return.")
            self.error.__cause__ = skip
        except BaseException as error:
            # A deadline that `handle` opened turns this into an error, which `handling` drops.
            self.error = CutShort("The undos were stopped by a deadline inside handle().")
            self.error.__cause__ = error
            raise

    @contextlib.contextmanager
    def handling(self) -> Iterator[None]:
        """Enclose `handle`, and keep only an error that a further attempt might not meet."""
        try:
            yield
        except* (Stop, Fail, Skip):
            pass
        except* Exception as errors:
            if not (self.has_found_all or self._reached_unfinished_step):
                self.error = errors.exceptions[0]

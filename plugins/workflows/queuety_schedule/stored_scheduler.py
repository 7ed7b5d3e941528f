"""The chore that pushes the ticks of the schedules that programs have set."""

import random
import time
from collections.abc import Iterator, Sequence
from functools import partial

from queuety_core import DatabaseTimeout, DatabaseUnavailable, Queuety, SchemaError, Transaction
from queuety_schedule import due_index
from queuety_schedule.clock import StepWatch
from queuety_schedule.due_index import DueTime
from queuety_schedule.entry import entries_of
from queuety_schedule.runs import LockedSchedule, log_warnings, push_due
from queuety_schedule.state import STATE, ScheduleState
from queuety_schedule.stored import DEFINITION, StoredSchedule

POLL_SECONDS = 1.0
"""How soon a worker notices a schedule that another process has set."""

_BATCH = 500
_BATCH_BYTES = 8 * 2**20
_MOST_IN_A_TURN = 20_000  # Then the worker's other chores get their turn.
_RETRY_SECONDS = 30
_CLOCK_CHECK_SECONDS = 30


class StoredScheduler:
    """Every worker runs one. While nothing is due, it reads one key of the index each second."""

    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._names_in_file = {entry.name for entry in entries_of(app)}
        self._first: DueTime | None = None
        self._far_off_until = 0.0
        """Until this monotonic time, `_first` is known to be more than a poll away."""
        self._clock = StepWatch("Stored schedules")

    def run(self) -> float | None:
        """Push the runs that are due. Return the seconds to the next, if that is before a poll."""
        wait = self._seconds_to_next()
        if wait is not None and wait <= 0:
            batches = list(_in_batches(self._due()))
            random.shuffle(batches)  # So that several workers share the work, and seldom collide.
            log_warnings([warning for batch in batches for warning in self._push_batch(batch)])
            wait = self._seconds_to_next()
        return None if wait is None or wait > POLL_SECONDS else max(wait, 0)

    def _seconds_to_next(self) -> float | None:
        """Return None if no tick is near."""
        known = self._first
        self._first = next(iter(due_index.earliest(self._app, 1)), None)
        if self._first is None or (self._first == known and time.monotonic() < self._far_off_until):
            return None
        if not self._clock.seen:  # The step may have come before this worker.
            cells = self._app.read_many([STATE + self._first.name])
            self._clock.seen = ScheduleState.read(cells, self._first.name).handled_until
        self._clock.check(now := self._app.now(), partial(self._correct, now))
        wait = self._first.at - now
        if self._app.is_shared:  # A database in memory may have a test's clock, which jumps.
            spare = min(wait - 2 * POLL_SECONDS, _CLOCK_CHECK_SECONDS)
            self._far_off_until = time.monotonic() + spare
        return wait

    def _correct(self, now: float) -> None:
        """Have every schedule looked at now. A key only says when to look, so that is harmless."""

        def add(page: Sequence[DueTime], tx: Transaction) -> None:
            for due in page:
                due_index.add(tx, due.name, now, due.size)

        after = ""
        while page := due_index.earliest(self._app, _BATCH, after):
            self._app.transact(partial(add, [due for due in page if due.at > now]))
            after = page[-1].key

    def _due(self) -> list[DueTime]:
        now, size = self._app.now(), 16
        found = page = due_index.earliest(self._app, size)
        while len(page) == size and page[-1].at <= now and len(found) < _MOST_IN_A_TURN:
            size = min(8 * size, 4 * _BATCH)
            page = due_index.earliest(self._app, size, after=page[-1].key)
            found = found + page
        return [due for due in found if due.at <= now]

    def _push_batch(self, batch: Sequence[DueTime]) -> list[str]:
        """Push a batch, and return warnings. One that fails is halved, to find the bad schedule."""
        left = self._app.read_many(due.key for due in batch)
        if not (batch := [due for due in batch if due.key in left]):
            return []  # Another worker was quicker.
        try:
            return self._app.transact(partial(self._push, batch))
        except Exception as error:
            is_outage = isinstance(error, DatabaseUnavailable | SchemaError)
            if is_outage and not isinstance(error, DatabaseTimeout):
                raise
            if half := len(batch) // 2:
                return self._push_batch(batch[:half]) + self._push_batch(batch[half:])
            return [self._app.transact(partial(_postpone, batch[0], repr(error)))]

    def _push(self, batch: Sequence[DueTime], tx: Transaction) -> list[str]:
        cells = tx.get_many(key for due in batch for key in StoredSchedule.keys(due.name))
        stamps = self._app.plugins.hook.queuety_push_meta(app=self._app)
        locked, sizes, warnings = {}, {}, []
        for due in batch:
            tx.remove(due.key)
            if DEFINITION + due.name not in cells:
                continue
            if due.name in self._names_in_file:
                reason = "the config file has an entry of the same name. Remove one of the two"
                warnings.append(_postpone(due, reason, tx))
                continue
            stored = StoredSchedule.read(due.name, cells[DEFINITION + due.name])
            state = ScheduleState.read(cells, due.name)
            state = state.following(str(stored.schedule.timetable), tx.now)
            locked[due.name] = LockedSchedule(stored.schedule, stored.stamped_job(stamps), state)
            sizes[due.name] = stored.size
        warnings += push_due(tx, list(locked.values()))
        for name, one in locked.items():
            due_index.save_and_index(tx, one.schedule, one.state, sizes[name])
        return warnings


def _postpone(due: DueTime, reason: str, tx: Transaction) -> str:
    """Move a schedule out of the others' way, and return a warning. Its tick is still owed."""
    tx.remove(due.key)
    due_index.add(tx, due.name, tx.now + _RETRY_SECONDS, due.size)
    return f'The stored schedule "{due.name}" is put off for {_RETRY_SECONDS} s: {reason}.'


def _in_batches(due_times: Sequence[DueTime]) -> Iterator[list[DueTime]]:
    batch: list[DueTime] = []
    size = 0
    for due in due_times:
        batch.append(due)
        size += due.size
        if len(batch) == _BATCH or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

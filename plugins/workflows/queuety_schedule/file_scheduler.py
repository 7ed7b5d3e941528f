"""The chore that pushes the ticks of the config file's entries."""

from collections.abc import Iterable, Mapping
from functools import partial

from queuety_core import InvalidArgument, NewJob, PayloadError, Queuety, Transaction
from queuety_schedule.clock import StepWatch
from queuety_schedule.entry import Entry, entries_of
from queuety_schedule.runs import LockedSchedule, log_warnings, push_due
from queuety_schedule.state import STATE, ScheduleState

LONGEST_REST = 30.0
"""A worker rests on its own clock, which stands still while its machine is suspended."""

_FIRST_RETRY = 0.05
_SLOWEST_RETRY = 2.0


class FileScheduler:
    """Every worker runs one. It knows its entries, so it rests until the next of them ticks."""

    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._entries = {entry.name: entry for entry in entries_of(app)}
        self._next_ticks: dict[str, float] = {}
        self._failing: set[str] = set()
        """The entries whose job could not be prepared at the last try. They stay due."""
        self._retry_in = _FIRST_RETRY
        self._clock = StepWatch("The config file's schedules")

    def run(self) -> float:
        """Push the runs that are due, and return the seconds until the next may be."""
        if not self._next_ticks:
            self._note_next_ticks(self._app.transact(self._start))
        now = self._app.now()
        self._clock.check(now, lambda: self._note_next_ticks(self._app.transact(self._correct)))
        due = [self._entries[name] for name, tick in self._next_ticks.items() if tick <= now]
        if jobs := self._prepare(due, now):
            states, warnings = self._app.transact(partial(self._push, jobs))
            self._note_next_ticks(states)
            log_warnings(warnings)
        return self._rest(self._app.now() if due else now)

    def _start(self, tx: Transaction) -> dict[str, ScheduleState]:
        """Make this worker's timetables the ones that count.

        Only a starting worker does so. Otherwise old and new workers would reset each other
        throughout a deploy, and no tick would come due.
        """
        states = _lock(tx, self._entries)
        self._clock.seen = max(state.handled_until for state in states.values())
        for name, entry in self._entries.items():
            states[name] = states[name].following(str(entry.schedule.timetable), tx.now)
            states[name].write(tx, name)
        return states

    def _correct(self, tx: Transaction) -> dict[str, ScheduleState]:
        states = {name: old.corrected(tx.now) for name, old in _lock(tx, self._entries).items()}
        for name, state in states.items():
            state.write(tx, name)
        return states

    def _prepare(self, entries: Iterable[Entry], now: float) -> dict[str, NewJob]:
        """Prepare jobs before any lock is taken, since that asks a runner, which may be slow."""
        jobs, failing, warnings = {}, set(), []
        for entry in entries:
            about = f'The schedule "{entry.name}"'
            try:
                jobs[entry.name] = entry.prepare(self._app)
            except (PayloadError, InvalidArgument) as error:  # Another try would fail alike.
                self._next_ticks[entry.name] = entry.schedule.timetable.next_tick(now)
                warnings.append(f"{about} skipped a tick: {error}")
            except Exception as error:  # One entry's trouble must not hold up the others.
                failing.add(entry.name)
                if entry.name not in self._failing:
                    warnings.append(f"{about} is late, and the worker keeps trying: {error}")
        self._retry_in = min(2 * self._retry_in, _SLOWEST_RETRY) if self._failing else _FIRST_RETRY
        self._failing = failing
        log_warnings(warnings)
        return jobs

    def _push(
        self, jobs: Mapping[str, NewJob], tx: Transaction
    ) -> tuple[dict[str, ScheduleState], list[str]]:
        locked = {}
        for name, state in _lock(tx, jobs).items():
            schedule = self._entries[name].schedule
            started = state.following(state.timetable or str(schedule.timetable), tx.now)
            locked[name] = LockedSchedule(schedule, jobs[name], started)
        warnings = push_due(tx, list(locked.values()))
        for name, one in locked.items():
            one.state.write(tx, name)
        return {name: one.state for name, one in locked.items()}, warnings

    def _note_next_ticks(self, states: Mapping[str, ScheduleState]) -> None:
        for name, state in states.items():
            timetable = self._entries[name].schedule.timetable
            self._next_ticks[name] = timetable.next_tick(state.handled_until)

    def _rest(self, now: float) -> float:
        waits = [
            self._retry_in if name in self._failing else max(tick - now, 0)
            for name, tick in self._next_ticks.items()
        ]
        return min(*waits, LONGEST_REST)


def _lock(tx: Transaction, entries: Mapping[str, object]) -> dict[str, ScheduleState]:
    cells = tx.get_many(STATE + name for name in entries)
    return {name: ScheduleState.read(cells, name) for name in entries}

"""The chore. Every worker runs it: the lock on an entry's cell lets only one push each tick."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from queuety_core import Queuety, QueuetyError, Transaction, one_line
from queuety_schedule.entry_state import Mark, key_of
from queuety_schedule.runs import entries_of, prepare_run, would_overlap

if TYPE_CHECKING:
    from queuety_schedule.entry import Entry

log = logging.getLogger("queuety")

LONGEST_REST = 30.0
"""A worker rests on its own clock, which stands still while its machine is suspended."""


class Ticker:
    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._entries = entries_of(app)
        self._next_ticks: dict[str, float] = {}

    def run(self) -> float:
        """Push the runs that are due, and return the seconds until the next may be."""
        # Pushing imports them in any case, and it must not do so while it holds locks.
        self._app.import_jobs()
        now = self._app.driver.now()
        due = [entry for entry in self._entries if self._next_ticks.get(entry.name, now) <= now]
        if due:
            marks, warnings = self._app.transact(lambda tx: self._handle(tx, due))
            for entry, mark in zip(due, marks, strict=True):
                self._next_ticks[entry.name] = entry.timetable.next_tick(mark.handled_until)
            for warning in warnings:
                log.warning("%s", one_line(warning))
            now = self._app.driver.now()
        return min(max(min(self._next_ticks.values()) - now, 0), LONGEST_REST)

    def _handle(self, tx: Transaction, entries: list["Entry"]) -> tuple[list[Mark], list[str]]:
        stored = tx.get_many(key_of(entry.name) for entry in entries)
        marks, warnings = [], []
        for entry in entries:
            mark = self._adopted(entry, Mark.of(stored.get(key_of(entry.name))), tx.now)
            mark, obstacle = _push_if_due(tx, entry, mark)
            tx.set(key_of(entry.name), mark)
            marks.append(mark)
            if obstacle:
                warnings.append(f'The schedule "{entry.name}" skipped a tick: {obstacle}')
        return marks, warnings

    def _adopted(self, entry: "Entry", mark: Mark, now: float) -> Mark:
        """Start a new or changed timetable from now, so that it has nothing to catch up on.

        Only a starting worker replaces another's timetable. Otherwise old and new workers would
        reset each other throughout a deploy, and no tick would come due.
        """
        timetable, starting = str(entry.timetable), entry.name not in self._next_ticks
        if mark.timetable is None or (starting and mark.timetable != timetable):
            return replace(mark, timetable=timetable, handled_until=now)
        return mark


def _push_if_due(tx: Transaction, entry: "Entry", mark: Mark) -> tuple[Mark, str | None]:
    """Return the new mark and, if a tick was skipped, why."""
    from queuety_schedule.timetable import latest_tick

    tick = latest_tick(entry.timetable, mark.handled_until, tx.now)
    if tick is None:
        return mark, None
    mark = replace(mark, handled_until=tick)
    if would_overlap(tx, entry, mark):
        return mark, f"its last run, job {mark.last_job}, has not ended."
    try:
        job = prepare_run(tx.app, entry, tick)
    except QueuetyError as error:  # One entry's trouble must not hold up the others.
        return mark, str(error)
    return replace(mark, last_job=tx.insert([job])[0]), None

"""Counts ended jobs as they end, so that a report need not read the history.

`queuety_counts` holds differences, whose sum for a queue and a status is the number of such jobs.
A transaction that ends, revives or deletes jobs adds rows of its own. It changes no other row, so
it waits for nobody, and its rollback takes them back. Now and then one also folds the rows that no
other has locked into its own.
"""

import abc
import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypeAlias

from queuety_core import ENDED, LIVE, Grouping, JobRow, Lock, Query

Place: TypeAlias = tuple[str, str]
"""A job's queue and status."""
Places: TypeAlias = Iterable[Place] | Counter[Place]
Difference: TypeAlias = tuple[str, str, int]
"""A place, and a number of jobs."""
Write: TypeAlias = tuple[Any, Any]
"""A statement and its parameters."""

FOLD_EVERY = 251
"""One in so many writes folds, chosen by a job's id so that short-lived processes take their turn.
It is a prime, since the first ids of equal batches are evenly spaced."""


class CountingStore(abc.ABC):
    """The part of a store that keeps the counts. A subclass has the statements."""

    execute: Callable[[Any, Any], list[Any]]

    _unsent: Counter[Place] | None = None
    _must_fold = False
    _locked_places: Mapping[int, Place] = {}
    """Where the jobs of the last locking `select` were, until any job may have ended or revived."""

    @abc.abstractmethod
    def places_of(self, ids: Sequence[int]) -> dict[int, Place]:
        """Lock the jobs, and return where each of them is."""

    @abc.abstractmethod
    def adding(self, differences: Sequence[Difference]) -> Write:
        """Return the one statement that stores them."""

    @abc.abstractmethod
    def take_differences(self) -> list[Difference]:
        """Remove and return the stored differences, without waiting for any that is locked."""

    @abc.abstractmethod
    def miscounts(self) -> list[Difference]:
        """Return the ended jobs' true numbers and the negated differences, from one snapshot."""

    def keeping_counts_back(self) -> Self:
        """Save a round trip. The caller must send `last_write` before it commits."""
        self._unsent = Counter()
        return self

    def last_write(self) -> Write | None:
        if self._unsent is not None and self._must_fold:
            self._unsent.update(_summed(self.take_differences()))
        return self._unsent_write()

    def counted_statuses(self, query: Query, by: Sequence[Grouping]) -> tuple[str, ...]:
        """Return those of a count's statuses for which it can sum the differences."""
        is_plain = query == Query(statuses=query.statuses, queue=query.queue)
        if not (is_plain and set(by) <= {"status", "queue"}):
            return ()
        if write := self._unsent_write():  # A transaction must see its own changes.
            self.execute(*write)
        return tuple(s for s in ENDED if query.statuses is None or s in query.statuses)

    @staticmethod
    def of_live_jobs(query: Query) -> Query:
        """Leave out the ended jobs. A `wake` must, since it notes no change."""
        statuses = LIVE if query.statuses is None else query.statuses
        return replace(query, statuses=[status for status in statuses if status in LIVE])

    def note_read(self, rows: list[JobRow], lock: Lock) -> list[JobRow]:
        """Return the rows. Jobs are mostly locked just before they change, which saves a read."""
        if lock != "no" and self._unsent is not None:  # Only then is the transaction all ours.
            self._locked_places = {row.id: (row.queue, row.status) for row in rows}
        return rows

    def note_change(self, some_id: int, *, left: Places = (), reached: Places = ()) -> None:
        """Count jobs out of the places that they have left, and into those they have reached."""
        self._locked_places = {}
        self._must_fold |= some_id % FOLD_EVERY == 0
        change = Counter(reached)
        change.subtract(Counter(left))
        self._add(change)

    @contextlib.contextmanager
    def noting_update(
        self, columns: Sequence[str], rows: Sequence[Sequence[Any]]
    ) -> Iterator[None]:
        """Count the jobs that the block writes, given as for `Store.update`."""
        ids = [row[0] for row in rows] if "status" in columns else []
        old = {job: self._locked_places[job] for job in ids if job in self._locked_places}
        if unknown := [job for job in ids if job not in old]:
            old |= self.places_of(unknown)
        yield
        if old:
            status = columns.index("status") + 1
            new = [(old[row[0]][0], row[status]) for row in rows if row[0] in old]
            self.note_change(rows[0][0], left=old.values(), reached=new)

    def correct_counts(self, lock: Callable[[], object]) -> None:
        """Make the counts agree with the rows. Jobs may go on ending meanwhile.

        `lock` keeps other corrections out, since two would mend the same error twice.
        """
        if any(_summed(self.miscounts()).values()):
            lock()
            self._add(_summed(self.miscounts()))

    def _add(self, change: Counter[Place]) -> None:
        if self._unsent is not None:
            self._unsent.update(change)
        elif differences := _of_ended(change):
            self.execute(*self.adding(differences))

    def _unsent_write(self) -> Write | None:
        if not self._unsent:
            return None
        differences, self._unsent = _of_ended(self._unsent), Counter()
        return self.adding(differences) if differences else None


def _summed(differences: Iterable[Difference]) -> Counter[Place]:
    sums: Counter[Place] = Counter()
    for queue, status, jobs in differences:
        sums[queue, status] += int(jobs)
    return sums


def _of_ended(change: Counter[Place]) -> list[Difference]:
    return [(*place, jobs) for place, jobs in change.items() if jobs and place[1] in ENDED]

"""Collects a worker's runs in memory, and adds them to the stored history every few seconds."""

import logging
import random
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from queuety_core import CommitUnknown, DatabaseError, Query, Queuety, RunTally
from queuety_history import cells
from queuety_history.summary import Summary

log = logging.getLogger("queuety")

T = TypeVar("T")

# A wait costs the reading of a job's row, so a busy worker reads only some.
_SAMPLE = 200
_ALL_SAMPLES = 1000
_MOST_KEPT = 500_000
"""Durations and ids in memory, should storing stall. Beyond that, runs are only counted."""
_LAST_WAIT_SECONDS = 5


class Recorder:
    """The runs that this worker has not yet stored. `add` is called for every batch of jobs."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tallies = defaultdict[str, RunTally](RunTally)
        self._runs = defaultdict[str, int](int)
        self._kept = 0
        self._storing = threading.Lock()
        self._unstored = defaultdict[str, Summary](Summary)

    def add(self, tallies: Mapping[str, RunTally]) -> None:
        with self._lock:
            for name, new in tallies.items():
                tally = self._tallies[name]
                self._runs[name] += len(new.ids)
                tally.failed += new.failed
                if self._kept < _MOST_KEPT:
                    self._kept += len(new.ids)
                    tally.ids += new.ids
                    tally.seconds += new.seconds

    def store(self, app: Queuety) -> None:
        """Store what has been added. With nothing new, this does not touch the database."""
        with self._storing:
            self._store(app)

    def store_last(self, app: Queuety) -> None:
        """Store as the worker stops. The history is no reason for it to fail, or to hang."""
        if not self._storing.acquire(timeout=_LAST_WAIT_SECONDS):
            log.warning("The last runs were not added to the history: the database is too slow.")
            return
        try:
            self._store(app)
        except DatabaseError as error:
            log.warning("The last runs were not added to the history: %s", error)
        finally:
            self._storing.release()

    def _store(self, app: Queuety) -> None:
        self._summarise(app)
        if not self._unstored:
            return
        try:
            app.transact(lambda tx: cells.add(tx, self._unstored, tx.now))
        except CommitUnknown:  # It may have happened, and must not be repeated.
            self._unstored.clear()
            raise
        self._unstored.clear()

    def _summarise(self, app: Queuety) -> None:
        with self._lock:
            tallies, runs = self._tallies, self._runs
            self._tallies, self._runs, self._kept = defaultdict(RunTally), defaultdict(int), 0
        if not tallies:
            return
        for name, tally in tallies.items():
            summary = self._unstored[name]
            summary.runs += runs[name]
            summary.failed += tally.failed
            summary.run.add_sample(_sample(tally.seconds, _ALL_SAMPLES, len(tallies)), runs[name])
        asked = {name: _sample(tally.ids, _SAMPLE, len(tallies)) for name, tally in tallies.items()}
        waits = _waits(app, [job for ids in asked.values() for job in ids])
        for name, ids in asked.items():
            if found := [waits[job] for job in set(ids) if job in waits]:
                self._unstored[name].wait.add_sample(found, runs[name] * len(found) / len(ids))


def _sample(values: Sequence[T], most: int, names: int) -> Sequence[T]:
    """Choose at random for one of so many names, which share the work between them."""
    size = min(most, max(_ALL_SAMPLES // names, 1))
    return values if len(values) <= size else random.sample(values, size)


def _waits(app: Queuety, ids: list[int]) -> dict[int, float]:
    """A row tells how long its last run waited, until the job is made pending again."""
    return {
        row.id: row.started_at - row.available_at
        for row in app.select(Query(ids=ids))
        if row.finished_at and row.started_at and row.status != "cancelled"
    }

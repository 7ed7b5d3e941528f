"""Writes what the runners report, many reports to a transaction."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from queuety_core.base.errors import DatabaseUnavailable, SchemaError
from queuety_core.model.outcomes import Failure, Outcome
from queuety_core.model.records import State
from queuety_core.model.rows import Claim, ClaimKey
from queuety_core.model.slots import Answer, NotClaimed, Release, Take
from queuety_core.storage.database import Database
from queuety_core.storage.settling import settle
from queuety_core.storage.slots import exchange
from queuety_core.storage.unit_of_work import UnitOfWork
from queuety_core.worker.services.service import Outage, Service

log = logging.getLogger("queuety")

Runs = Sequence[tuple[Claim, Outcome]]

# How long each kind of report may wait for others to share its commit.
_OUTCOME_LINGER = 0.015
_RELEASE_LINGER = 0.002
_TAKE_LINGER = 0.001
_PROGRESS_LINGER = 0.1


@dataclass
class _Batch:
    """The reports that one transaction writes."""

    runs: list[tuple[Claim, Outcome]] = field(default_factory=list)
    progress: dict[ClaimKey, tuple[float, str]] = field(default_factory=dict)
    releases: list[Release] = field(default_factory=list)
    takes: list[tuple[Take, Callable[[Answer], None]]] = field(default_factory=list)


class Settler(Service):
    """Gathers outcomes, progress and requests for slots, and commits them in batches."""

    def __init__(
        self,
        database: Database,
        outage: Outage,
        on_commit: Callable[[Runs, dict[int, State]], None],
    ) -> None:
        super().__init__(outage)
        self._database = database
        self._on_commit = on_commit
        self._lock = threading.Lock()
        self._waiting = _Batch()
        self._unwritten: list[_Batch] = []
        self._runs_due = self._slots_due = math.inf
        self._recent_takes = 0
        """How many jobs lately asked for slots at once. Their successors will soon ask too."""

    def settle(self, runs: Runs, *, more_soon: bool = False) -> None:
        if runs:
            with self._lock:
                self._waiting.runs += runs
                self._runs_due = self._sooner(self._runs_due, _OUTCOME_LINGER * more_soon)

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        with self._lock:
            self._waiting.progress[ClaimKey.of(claim)] = (fraction, message)
            self._runs_due = self._sooner(self._runs_due, _PROGRESS_LINGER)

    def release(self, release: Release) -> None:
        with self._lock:
            self._waiting.releases.append(release)
            self._slots_due = self._sooner(self._slots_due, _RELEASE_LINGER)

    def take(self, take: Take, answer: Callable[[Answer], None]) -> None:
        with self._lock:
            self._waiting.takes.append((take, answer))
            more_soon = len(self._waiting.takes) < self._recent_takes
            self._slots_due = self._sooner(self._slots_due, _TAKE_LINGER * more_soon)

    def step(self) -> float:
        if not self._unwritten and (batch := self._due_batch()):
            self._unwritten.append(batch)
        # Through an outage a batch stays here, and is written when the database is back.
        while self._unwritten:
            try:
                self._write(self._unwritten[0])
            except (DatabaseUnavailable, SchemaError):
                raise
            except BaseException:
                self._unwritten += self._salvage(self._unwritten[0])
            del self._unwritten[0]
        return min(self._runs_due, self._slots_due) - time.monotonic()

    def _sooner(self, due: float, linger: float) -> float:
        if (wanted := time.monotonic() + linger) < due:
            self.wake()
        return min(due, wanted)

    def _due_batch(self) -> _Batch | None:
        with self._lock:
            batch, now = self._waiting, time.monotonic()
            if self._runs_due <= now:
                self._waiting, self._runs_due, self._slots_due = _Batch(), math.inf, math.inf
                return batch
            if self._slots_due <= now:
                self._waiting, self._slots_due = _Batch(batch.runs, batch.progress), math.inf
                return _Batch(releases=batch.releases, takes=batch.takes)
        return None

    def _write(self, batch: _Batch) -> None:
        def work(unit: UnitOfWork) -> tuple[dict[int, State], list[Answer]]:
            if batch.progress:
                rows = [(*claim, *progress) for claim, progress in batch.progress.items()]
                unit.store.amend(["progress", "progress_message"], rows, {}, skip_locked=True)
            states = settle(unit, batch.runs) if batch.runs else {}
            return states, exchange(unit, batch.releases, [take for take, _ in batch.takes])

        states, answers = self._database.transact(work)
        if batch.takes:
            with self._lock:
                # Two runners that ask in turn would never share a commit. So delay the next
                # one by 1 ms, in which the runners answered now can ask again.
                self._recent_takes = len(batch.takes) + len(self._waiting.takes)
                if self._waiting.takes:
                    self._slots_due = time.monotonic() + _TAKE_LINGER
        for (_, reply), answer in zip(batch.takes, answers, strict=True):
            reply(answer)
        if batch.runs:
            self._on_commit(batch.runs, states)

    def _salvage(self, batch: _Batch) -> list[_Batch]:
        """Split a batch that could not be written, so that one bad report costs no other."""
        parts = [_Batch(runs=[run]) for run in batch.runs]
        parts += [_Batch(releases=[release]) for release in batch.releases]
        parts += [_Batch(takes=[take]) for take in batch.takes]
        if len(parts) > 1 or batch.progress:
            return parts
        log.exception("A runner's report could not be stored.")
        for _, answer in batch.takes:
            answer(NotClaimed())
        for claim, outcome in batch.runs:
            if (minimal := _minimal(outcome)) != outcome:
                return [_Batch(runs=[(claim, minimal)])]
            self._on_commit(batch.runs, {})  # Its lease will run out, and it will be rescued.
        return []


def _minimal(outcome: Outcome) -> Outcome:
    note = "The details of this run could not be stored."
    return outcome._replace(
        result=None, note=note, failure=outcome.failure and Failure("Error", note)
    )

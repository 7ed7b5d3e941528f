"""`process_next`: claims, runs and settles one job in the calling process."""

import contextlib
import functools
import logging
import math
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable

from queuety_core.base import signals
from queuety_core.base.errors import DatabaseError
from queuety_core.jobs.registry import by_name
from queuety_core.model.groups import NO_CAPS, Caps
from queuety_core.model.keys import is_failed_hook, is_unknown_job_key
from queuety_core.model.outcomes import Outcome
from queuety_core.model.records import JobRecord, State
from queuety_core.model.rows import Claim, ClaimKey, Query
from queuety_core.model.slots import Answer, Release, Take
from queuety_core.model.streams import Append
from queuety_core.running.deadline import TimeLimit
from queuety_core.running.pipeline import Pipeline
from queuety_core.running.stopper import Stopper
from queuety_core.storage import maintenance, streams
from queuety_core.storage.database import Database
from queuety_core.storage.reports import records_of
from queuety_core.storage.settling import settle
from queuety_core.storage.slots import exchange

log = logging.getLogger("queuety")

_WATCH_SECONDS = 0.25


def process_next(
    database: Database, pipeline: Pipeline, queue: str, lease: float, caps: Caps | None = None
) -> JobRecord | None:
    """Run one job that this process knows, and the `failed()` calls that are due."""
    maintenance.rescue(database, database.driver.now())
    maintenance.wake_known(database, by_name)
    if (due := database.driver.next_due()) is not None and due <= 0:
        maintenance.run_timers(database)
    claim_next = functools.partial(_claim, database, queue, lease, caps)
    while claim := claim_next():
        outcome = _process(database, pipeline, claim, lease)
        if caps:
            database.driver.announce()
        if is_failed_hook(claim.name) or is_unknown_job_key(outcome.wait_key):
            continue
        records = records_of(database.driver, Query(ids=[claim.id]))
        if records and records[0].state is State.FAILED and outcome.has_failed_hook:
            _process_failed_hook(database, pipeline, claim_next, lease)
        return records[0] if records else None
    return None


def _process_failed_hook(
    database: Database, pipeline: Pipeline, claim_next: Callable[[], Claim | None], lease: float
) -> None:
    """Run the job that calls `failed()`. It heads its queue, unless a worker was quicker."""
    if claim := claim_next():
        if is_failed_hook(claim.name):
            _process(database, pipeline, claim, lease)
        else:
            database.transact(lambda unit: settle(unit, [(claim, Outcome("returned"))]))


def _claim(database: Database, queue: str, lease: float, caps: Caps | None) -> Claim | None:
    worker = f"{socket.gethostname()}:{os.getpid()}"
    claims = database.driver.claim(queue, 1, secrets.randbits(62), worker, lease, caps or NO_CAPS)
    return claims[0] if claims else None


def _process(database: Database, pipeline: Pipeline, claim: Claim, lease: float) -> Outcome:
    stopper = Stopper()
    outcome = Outcome("returned", stopper.started, note="It was interrupted.", begun=True)
    host = _InlineHost(database, claim, stopper, lease)
    try:
        with signals.on_interrupt(stopper.deliver), contextlib.closing(host):
            outcome = pipeline.run(claim, host, stopper)
    finally:
        database.transact(lambda unit: settle(unit, [(claim, outcome)]))
    return outcome


class _InlineHost:
    """Does for one job what a supervisor would, from a thread. It can interrupt, but not kill."""

    def __init__(self, database: Database, claim: Claim, stopper: Stopper, lease: float) -> None:
        self._database = database
        self._lease = lease
        self._claim = claim
        self._stopper = stopper
        self._deadline = math.inf
        self._progress: tuple[float, str] | None = None
        self._appends: list[Append] = []
        self._flushing = threading.Lock()
        self._changed = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._watch, name="queuety-lease", daemon=True)
        self._thread.start()

    def take(self, request: Take) -> Answer:
        return exchange(self._database, [], [request])[0]

    def release(self, request: Release) -> None:
        exchange(self._database, [request], [])

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        self._progress = (fraction, message)

    def set_deadline(self, claim: Claim, deadline: TimeLimit | None) -> None:
        self._deadline = deadline.at if deadline else math.inf
        self._changed.set()

    def append(self, claim: Claim, entry: Append) -> None:
        self._appends.append(entry)

    def flush(self, claim: Claim) -> None:
        with self._flushing:
            if entries := self._appends.copy():
                self._database.transact(lambda unit: streams.append(unit, {claim: entries}))
                del self._appends[: len(entries)]

    def unstored(self, claim: Claim) -> list[Append]:
        return self._appends.copy()

    def close(self) -> None:
        self._closed = True
        self._changed.set()
        self._thread.join()
        self.flush(self._claim)
        self._save_progress()

    def _watch(self) -> None:
        renewed = checked = time.monotonic()
        poked = None
        while not self._closed:
            now, deadline = time.monotonic(), self._deadline
            if deadline <= now and deadline != poked:
                poked = deadline
                self._stopper.poke()
            if now - checked >= _WATCH_SECONDS:
                checked, renew = now, now - renewed >= self._lease / 4
                try:
                    self._keep_claim(renew)
                    renewed = now if renew else renewed
                except DatabaseError as error:
                    log.warning("Could not renew the lease of job %d: %s", self._claim.id, error)
            left = deadline - now if deadline > now else math.inf
            self._changed.wait(min(left, checked + _WATCH_SECONDS - now))
            self._changed.clear()

    def _keep_claim(self, renew: bool) -> None:
        driver, claim = self._database.driver, self._claim
        if renew:
            until = driver.now() + self._lease
            driver.amend([], [ClaimKey.of(claim)], {"lease_until": until}, skip_locked=True)
        self._save_progress()
        self.flush(claim)
        rows = driver.select(Query(ids=[claim.id]), bodies=False)
        ours = rows and rows[0].token == claim.token and not rows[0].cancelling
        if not ours and not self._stopper.cancelled:
            self._stopper.cancelled = True
            self._stopper.poke()

    def _save_progress(self) -> None:
        progress, self._progress = self._progress, None
        if progress:
            row = (*ClaimKey.of(self._claim), *progress)
            self._database.driver.amend(
                ["progress", "progress_message"], [row], {}, skip_locked=True
            )

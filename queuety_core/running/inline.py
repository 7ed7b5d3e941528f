"""`process_next`: claims, runs and settles one job in the calling process."""

import contextlib
import logging
import math
import os
import secrets
import socket
import threading
import time
from typing import TYPE_CHECKING

from queuety_core.base import signals
from queuety_core.base.errors import DatabaseError
from queuety_core.jobs.registry import by_name
from queuety_core.model.outcomes import FAILED_HOOK, UNKNOWN, Outcome
from queuety_core.model.records import JobRecord, State
from queuety_core.model.rows import Claim, Query
from queuety_core.running.pipeline import Pipeline
from queuety_core.running.stopper import Stopper
from queuety_core.storage import maintenance
from queuety_core.storage.reports import records_of
from queuety_core.storage.settling import settle
from queuety_core.storage.slots import Refusal, Release, Take, exchange
from queuety_core.storage.transaction import transact

if TYPE_CHECKING:
    from queuety_core.app.queuety import Queuety

log = logging.getLogger("queuety")

_WATCH_SECONDS = 0.25


def process_next(app: "Queuety", pipeline: Pipeline, queue: str) -> JobRecord | None:
    """Run one job that this process knows, and the `failed()` calls that are due."""
    maintenance.rescue(app, app.driver.now())
    maintenance.wake_known(app, by_name)
    if (due := app.driver.next_due()) is not None and due <= 0:
        maintenance.tend(app)
    while claim := _claim(app, queue):
        outcome = _process(app, pipeline, claim)
        if claim.name.endswith(FAILED_HOOK) or outcome.wait_key == UNKNOWN + claim.name:
            continue
        records = records_of(app.driver, Query(ids=[claim.id]))
        if records and records[0].state is State.FAILED and outcome.has_failed_hook:
            _process_failed_hook(app, pipeline, queue)
        return records[0] if records else None
    return None


def _process_failed_hook(app: "Queuety", pipeline: Pipeline, queue: str) -> None:
    """Run the job that calls `failed()`. It heads its queue, unless a worker was quicker."""
    if claim := _claim(app, queue):
        if claim.name.endswith(FAILED_HOOK):
            _process(app, pipeline, claim)
        else:
            transact(app, lambda ledger: settle(ledger, [(claim, Outcome("returned"))]))


def _claim(app: "Queuety", queue: str) -> Claim | None:
    worker, lease = f"{socket.gethostname()}:{os.getpid()}", app.settings.worker.lease
    claims = app.driver.claim(queue, 1, secrets.randbits(62), worker, lease)
    return claims[0] if claims else None


def _process(app: "Queuety", pipeline: Pipeline, claim: Claim) -> Outcome:
    stopper = Stopper()
    outcome = Outcome("returned", stopper.started, note="It was interrupted.", begun=True)
    host = _InlineHost(app, claim, stopper)
    try:
        with signals.on_interrupt(stopper.deliver), contextlib.closing(host):
            outcome = pipeline.run(claim, host, stopper)
    finally:
        transact(app, lambda ledger: settle(ledger, [(claim, outcome)]))
    return outcome


class _InlineHost:
    """Does for one job what a supervisor would, from a thread. It can interrupt, but not kill."""

    def __init__(self, app: "Queuety", claim: Claim, stopper: Stopper) -> None:
        self._app = app
        self._claim = claim
        self._stopper = stopper
        self._deadline = math.inf
        self._progress: tuple[float, str] | None = None
        self._changed = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._watch, name="queuety-lease", daemon=True)
        self._thread.start()

    def take(self, request: Take) -> Refusal | None:
        return transact(self._app, lambda ledger: exchange(ledger, [], [request]))[0]

    def release(self, request: Release) -> None:
        transact(self._app, lambda ledger: exchange(ledger, [request], []))

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        self._progress = (fraction, message)

    def set_deadline(self, claim: Claim, deadline: tuple[float, float] | None) -> None:
        self._deadline = deadline[0] if deadline else math.inf
        self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()
        self._thread.join()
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
                checked, renew = now, now - renewed >= self._app.settings.worker.lease / 4
                try:
                    self._keep_claim(renew)
                    renewed = now if renew else renewed
                except DatabaseError as error:
                    log.warning("Could not renew the lease of job %d: %s", self._claim.id, error)
            left = deadline - now if deadline > now else math.inf
            self._changed.wait(min(left, checked + _WATCH_SECONDS - now))
            self._changed.clear()

    def _keep_claim(self, renew: bool) -> None:
        driver, claim = self._app.driver, self._claim
        if renew:
            until = driver.now() + self._app.settings.worker.lease
            driver.amend([], [claim[:2]], {"lease_until": until}, skip_locked=True)
        self._save_progress()
        rows = driver.select(Query(ids=[claim.id]), bodies=False)
        ours = rows and rows[0].token == claim.token and not rows[0].cancelling
        if not ours and not self._stopper.cancelled:
            self._stopper.cancelled = True
            self._stopper.poke()

    def _save_progress(self) -> None:
        progress, self._progress = self._progress, None
        if progress:
            row = (*self._claim[:2], *progress)
            self._app.driver.amend(["progress", "progress_message"], [row], {}, skip_locked=True)

"""Renews this worker's leases, hears of cancellations, and rescues lost workers' jobs."""

import json
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from queuety_core import (
    WORKER,
    Cell,
    ClaimKey,
    DatabaseError,
    DatabaseTimeout,
    DatabaseUnavailable,
    JobRow,
    Query,
    Queuety,
)
from queuety_engine import maintenance
from queuety_engine.clock import Clock
from queuety_engine.held_claims import HeldClaims
from queuety_engine.lapsed_leases import LapsedLeases
from queuety_engine.loop import MOST_BACKOFF, Loop, Outage

log = logging.getLogger("queuety")

_CANCEL_SECONDS = 0.25


class Heartbeat(Loop):
    """Keeps this worker's claims and its entry in `workers()` from expiring."""

    is_replaceable = True

    def __init__(
        self,
        app: Queuety,
        outage: Outage,
        worker_id: str,
        held: HeldClaims,
        stop_jobs: Callable[[Collection[ClaimKey]], None],
    ) -> None:
        super().__init__(outage)
        self._app = app
        self._worker_id = worker_id
        self.profile: dict[str, Any] = {}
        """Without one, it writes no entry, and rescues no job unless told to."""
        self._held = held.by_key
        self._stop_jobs = stop_jobs
        self._lease = app.settings.worker.lease
        self._interval = min(self._lease / 4, 2.0)
        self._beat_at = self._rescue_from = -math.inf
        self._made_at = time.monotonic()
        self._seen_at = 0.0
        """The database's time at the last beat. Unlike ours, it runs on while this host sleeps."""
        self._locked: list[int] = []
        """The jobs whose lease had run out by the last beat, which found their rows locked."""
        self._was_cut_off = self._has_news = self._has_rested = False
        self._refused_writes = outage.refused_writes
        self._lapsed = LapsedLeases()
        self._clock = Clock(app.driver)

    @property
    def is_renewing(self) -> bool:
        """Whether the last beat is recent enough to trust that a new claim would be renewed."""
        return time.monotonic() < self._beat_at + self._interval + self._lease / 2

    @property
    def safe_until(self) -> float:
        return self._beat_at + self._lease

    def start(self) -> None:
        if not self.profile:
            self._beat_at = self._made_at  # No lease is older.
        super().start()

    def tell(self) -> None:
        """Say that the profile has changed."""
        self._has_news = True
        self.wake()

    def step(self) -> float:
        try:
            if self._has_news or time.monotonic() >= self._beat_at + self._interval:
                self._has_news = False
                self.beat()
            if self._held and self._has_rested:
                self._stop_cancelled()
            self._has_rested = True
        except DatabaseError:
            self._was_cut_off = True
            raise
        return min(_CANCEL_SECONDS, self._interval)

    def beat(self) -> None:
        if self.profile and not self._seen_at:
            self._clock.look_back()
        began, now = time.monotonic(), self._clock.now()
        locked: list[int] = []
        if claims := {*ClaimKey.of_all(self._held.copy().values())}:
            try:
                locked = self._renew(claims, now)
            except DatabaseUnavailable as error:
                if not isinstance(error, DatabaseTimeout):
                    # A full disk may refuse our renewals and take the other workers' writes.
                    # They leave our jobs alone while our entry is live and shows no newer beat.
                    self._write_entry(now, seen_at=self._seen_at, locked=self._locked)
                raise
        self._write_entry(now, seen_at=now, locked=locked)
        self.outage.passed()
        ended = time.monotonic()
        if began < self._beat_at:
            return  # This thread was stuck, and its replacement has made a later beat.
        # A full disk can still take a heartbeat, which is small, while it refuses writes to jobs.
        known, self._refused_writes = self._refused_writes, self.outage.refused_writes
        self._was_cut_off |= self._refused_writes > known
        silence = max(ended - self._beat_at, now - self._seen_at)
        if silence == math.inf:
            # An outage may have just ended. The workers that sat through it need time to reconnect.
            self._rescue_from = ended + min(self._lease, 2 * MOST_BACKOFF)
        elif self._was_cut_off or silence > self._interval + self._lease / 2:
            # Whatever kept us from the database may have kept live workers from renewing too.
            self._rescue_from = ended + self._lease
        # The leases count from before any wait for the database, so the next beat does too.
        self._beat_at, self._seen_at, self._was_cut_off = began, now, False
        self._locked = locked
        if self.profile and ended >= self._rescue_from:
            self.rescue(now)

    def rescue(self, lease_by: float) -> None:
        self._lapsed.begin_round()
        try:
            rows = maintenance.rescue(self._app, lease_by, self._lapsed)
        except DatabaseTimeout:
            rows = self._rescue_fewer(lease_by, maintenance.BATCH // 4)
        if rows:
            workers = ", ".join(sorted({str(row.worker) for row in rows}))
            log.warning("Rescued %d job(s) from lost worker(s): %s", len(rows), workers)

    def finish(self) -> None:
        if self.profile:
            self._app.driver.write_cells([Cell(WORKER + self._worker_id, None)])

    def _write_entry(self, now: float, *, seen_at: float, locked: list[int]) -> None:
        if not self.profile:
            return
        profile = json.dumps(self.profile | {"seen_at": seen_at, "locked": locked})
        entry = Cell(WORKER + self._worker_id, profile, now + self._lease)
        self._app.driver.write_cells([entry])

    def _rescue_fewer(self, lease_by: float, most: int) -> list[JobRow]:
        """Rescue as many as the database has time for. Later beats take the rest."""
        lapsed = Query(statuses=["processing"], lease_by=lease_by, order="id", limit=most)
        try:
            return maintenance.rescue_once(self._app, lapsed, self._lapsed)
        except DatabaseTimeout:
            if most == 1:
                raise
        return self._rescue_fewer(lease_by, max(most // 4, 1))

    def _stop_cancelled(self) -> None:
        asked = Query(statuses=["processing"], worker=self._worker_id, cancelling=True)
        if rows := self._app.driver.select(asked, bodies=False):
            self._stop_jobs({ClaimKey(row.id, row.token or 0) for row in rows})

    def _extend(self, claims: list[ClaimKey], lease: dict[str, float]) -> set[int]:
        try:
            return set(self._app.driver.amend([], claims, lease, skip_locked=True))
        except DatabaseTimeout:
            if not (half := len(claims) // 2):
                raise
        return self._extend(claims[:half], lease) | self._extend(claims[half:], lease)

    def _renew(self, claims: set[ClaimKey], now: float) -> list[int]:
        """Return the jobs that are still ours, but whose rows were locked and leases ran out."""
        driver = self._app.driver
        lease = {"lease_until": now + self._lease}
        renewed = self._extend(list(claims), lease)
        # We may have claimed a lost job again. Its id then does not say which claim was renewed.
        renewed -= {job for job, held in Counter(job for job, _ in claims).items() if held > 1}
        if not (missed := {it for it in claims if it.id not in renewed and it in self._held}):
            return []
        rows = driver.select(Query(ids=[job for job, _ in missed]), bodies=False)
        leases = {ClaimKey(row.id, row.token or 0): row.lease_until or 0 for row in rows}
        if lost := missed.difference(leases):
            self._stop_jobs(lost)
        return sorted(claim.id for claim in missed - lost if leases[claim] <= now)

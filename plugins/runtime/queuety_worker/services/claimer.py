"""Claims as many jobs as the runners want, as soon as there are any."""

import math
import random
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from queuety_core import (
    CLAIM_BYTES,
    PAUSED,
    Claim,
    ClaimKey,
    DatabaseError,
    DatabaseTimeout,
    Driver,
    Query,
)
from queuety_engine import Engine, Loop, payload_size
from queuety_worker.services.capped_claims import CappedClaims
from queuety_worker.services.quota import Quota
from queuety_worker.services.watch import Watch

if TYPE_CHECKING:
    from queuety_core import WorkerSettings

_LOOK_AHEAD_SECONDS = 0.02
_HEAD_START_SECONDS = 0.005
"""A job just claimed gets this long to reach its runner before the look ahead takes the CPU."""
_LEAST_TIMER_SECONDS = 0.005
_BRIEFLY_BUSY_SECONDS = 0.01
"""Among quick jobs, a worker whose threads have been busy for less than this still has room."""
_FEW_QUEUES = 4
"""With more than these, asking which have jobs is cheaper than trying each."""
_ALONE_AFTER_LOSSES = 2
_ISOLATED_AFTER_LOSSES = 3
"""From here on a job gets a whole worker to itself, so that a further loss is surely its own."""
_BATCH_BYTES = CLAIM_BYTES // 4
"""Runners would run dry while a larger claim arrives."""
_MOST_HELD_BYTES = 2 * CLAIM_BYTES
"""Beyond this, jobs are claimed only for threads that have none."""


class Claimed(NamedTuple):
    """The jobs of one claim."""

    claims: Sequence[Claim]
    lapses_at: float
    """When their first lease runs out, on the monotonic clock."""
    isolated: Collection[int] = ()
    """The ids of those that must have the whole worker to themselves."""
    largest_groups: Mapping[int, int] | None = None
    """By id, how many suspects may share a runner with each, itself included. By default, one."""


class Claimer(Loop):
    """Claims jobs up to the number that the main thread allows, and runs the timers."""

    writes_jobs = True

    def __init__(
        self,
        engine: Engine,
        driver: Driver,
        settings: "WorkerSettings",
        capped: CappedClaims,
        deliver: Callable[[Claimed], None],
        on_timers: Callable[[Callable[[], None]], None],
    ) -> None:
        super().__init__(engine.outage)
        self._engine = engine
        self._driver = driver
        self._settings = settings
        self._deliver = deliver
        self._on_timers = on_timers
        self._queues = deque(dict.fromkeys(self._settings.queues))
        self._served: Sequence[str] = self._settings.queues
        self._capped = capped
        self._empty: set[str] = set()
        """The queues that had nothing to claim, since the last news."""
        self._has_found_queues = False
        self._claimed = self._allowed = self._needed = 0
        self._claimed_from_each = Counter[str]()
        self._quotas: Mapping[str, Quota] = {}
        self._most = sys.maxsize
        """The most to claim at once, after large payloads or a timeout."""
        self._has_news = self._may_have_timers = True
        self._poll_at = self._timers_at = self._looked_at = self._searched_at = 0.0
        self._look_at = math.inf
        """When to ask what falls due next; never, while the last answer holds."""
        self._is_behind = False
        self.watch = Watch(engine, driver, capped.threads)
        self._idle_at = self._told_at = -math.inf
        self._claimed_when_heard = 0
        self._expects_nothing = False
        self._is_wary = False
        """After standing by, it claims nothing ahead until a job has ended. Its last jobs may have
        been quick, and a burst of slow ones would then go from worker to worker, a stall apart."""
        self.known_names: Collection[str] = ()
        self.is_burst = False
        self.exhausted_at = -math.inf
        """When a search last began that found nothing to run."""

    def allow(self, total: int, needed: int, quotas: Mapping[str, Quota]) -> None:
        """Set how many jobs may be claimed in all, since the worker started.

        A request for "n more" could cross with a claim under way, and be served twice.
        `needed` is the total that would leave no thread idle.
        """
        more = total > max(self._allowed, self._claimed) or needed > max(
            self._needed, self._claimed
        )
        more |= quotas != self._quotas
        self._allowed, self._needed = total, needed
        self._quotas = quotas  # Last, so that whoever reads it first finds totals at least as new.
        if more and (len(self._empty) < len(self._queues) or not self.watch.queues):
            self.wake()

    def serve(self, queues: Sequence[str]) -> None:
        """Serve these queues, which include all that were served so far."""
        self._served = queues
        self.tell()

    def tell(self) -> None:
        """Say that something changed in the database."""
        self._has_news = True
        self.wake()

    def hear(self) -> None:
        """Say that the listener has news. Some listeners cannot tell whose it is."""
        self._expects_nothing = self.watch.is_unshared and self._claimed == self._claimed_when_heard
        self._claimed_when_heard = self._claimed
        self.tell()

    def on_settled(self, claims: Collection[Claim]) -> None:
        """Say that jobs have ended, which may have made room under a cap."""
        if claims:
            self._is_wary = False
        if self._capped.caps:
            self._capped.remove(claims)
        # A standby that looked again would find the next job of a steady stream, and so on, until
        # every worker had a commit for each of its jobs.
        if self.watch.is_standby and not (self._capped.caps or self.is_burst):
            self._may_have_timers = True
            self.wake()
        else:
            self.tell()
        if self._stopped.is_set():
            self.finish()

    def finish(self) -> None:
        self.watch.leave()
        self._announce_room()

    def step(self) -> float:
        began = time.monotonic()
        if not self.known_names and not self._allowed:
            return _LOOK_AHEAD_SECONDS  # No runner is ready yet.
        polling, timers_due = began >= self._poll_at, began >= self._timers_at
        if self._has_news or self._may_have_timers:
            self._told_at, self._may_have_timers = began, False
            self._look_ahead_soon(began)
        if self._has_news or polling or timers_due:
            is_check = self.watch.is_standby and not (self._has_news or timers_due or self.is_burst)
            self._has_news, self._searched_at = False, began
            self.watch.note_look()
            if len(self._served) > len(self._queues):
                self._queues = deque(self._served)
            self._empty.clear()
            self._has_found_queues = False
            self._look_ahead_soon(began)
            if is_check:
                self._empty = self.watch.seen_to()
        if polling:
            self._engine.poll(self.known_names)
            self._poll_at = began + self._settings.poll_interval * random.uniform(0.9, 1)
        if timers_due:
            if run_timers := self._engine.expire():
                self._on_timers(run_timers)
            self._timers_at = math.inf
        # A job that it took ahead of time would wait, though the worker that it has called is idle.
        if not self.watch.pass_on(free := self._free_queues(), self._empty) or free:
            self._claim()
        self.watch.pass_on(free := self._free_queues(), self._empty)
        if self.watch.join(free, self._empty, self.known_names):
            self.tell()
        self._is_wary |= self.watch.is_standby and self._needed > self._claimed
        if not self._has_news:
            self._announce_room(self._empty)
        if began >= self._look_at:
            self._look_ahead()
        is_current = self._look_at == math.inf and not self._is_behind
        if is_current and len(self._empty) == len(self._queues) and not self._is_held_back():
            self.exhausted_at = self._searched_at
            self._deliver(Claimed((), math.inf))
        # The queues that it has left unclaimed must be passed on if its threads stay busy.
        unclaimed = (self.watch.queues & free) - self._empty
        is_waiting = self._is_wary and self._needed <= self._claimed and unclaimed
        review_at = time.monotonic() + _BRIEFLY_BUSY_SECONDS if is_waiting else math.inf
        return min(self._poll_at, self._timers_at, self._look_at, review_at) - time.monotonic()

    def _announce_room(self, exhausted: Collection[str] = ()) -> None:
        if self._capped.caps and (freed := self._capped.take_freed(exhausted)):
            self._driver.announce(freed)

    def _free_queues(self) -> set[str]:
        """Return the queues from which a job would start at once."""
        now, idle = time.monotonic(), self._wanted(ahead=False)
        if idle > 0:
            self._idle_at = now
        tasks = self._wanted(ahead=True) if now - self._idle_at < _BRIEFLY_BUSY_SECONDS else 0
        return {queue for queue in self._queues if self._jobs_for(queue, tasks) > 0}

    def _is_held_back(self) -> bool:
        """Whether ready jobs wait only for room under a cap. A burst stays for them."""
        driver = self._driver
        return any(
            driver.select(Query(statuses=["ready"], queue=queue, limit=1), bodies=False)
            and not driver.read_cells([PAUSED + queue])
            for queue in self._capped.caps
            if self.is_burst and queue in self._queues
        )

    def _look_ahead_soon(self, now: float) -> None:
        soonest = max(self._looked_at + _LOOK_AHEAD_SECONDS, now + _HEAD_START_SECONDS)
        self._look_at = min(self._look_at, soonest)

    def _look_ahead(self) -> None:
        due = self._driver.next_due()
        self._looked_at, self._look_at = time.monotonic(), math.inf
        wait = math.inf if due is None else max(due, _LEAST_TIMER_SECONDS)
        # Whoever has the watch keeps the timers, once its poll has shown it those that we have set.
        is_quiet = self._looked_at - self._told_at > 2 * self._settings.poll_interval
        if self.watch.is_standby and is_quiet and wait > _LEAST_TIMER_SECONDS:
            wait = math.inf
        self._timers_at, self._is_behind = self._looked_at + wait, due is not None and due <= 0

    def _claim(self) -> None:
        """Serve the queues in turn with equal shares, or in strict order."""
        settings = self._settings
        while not self._stopped.is_set() and (choice := self._next_claim()):
            queue, limit = choice
            limit, lapses_at = min(limit, self._most), time.monotonic() + settings.lease
            claims = self._claim_from(queue, limit)
            size = payload_size(claims)
            if not settings.strict_order:
                self._queues.rotate(-1 - self._queues.index(queue))
            # A driver counts a payload's bytes in its own way, so the margin is wide.
            if len(claims) < limit and size < CLAIM_BYTES // 4:
                self._empty.add(queue)
            if claims:
                if self._needed > self._claimed:  # A slow database must not pass for a slow job.
                    self._idle_at = time.monotonic()
                self._most = max(1, min(2 * self._most, _BATCH_BYTES * len(claims) // (size + 1)))
                self._claimed += len(claims)
                self._claimed_from_each[claims[0].queue] += len(claims)
                self._deliver(self._examine(Claimed(claims, lapses_at)))
                if self._has_news or time.monotonic() >= min(self._poll_at, self._timers_at):
                    self.wake()  # A busy queue must not hide news of the others, or timers.
                    return

    def _next_claim(self) -> tuple[str, int] | None:
        """Return the queue to claim from now, and how many jobs."""
        quotas = self._quotas
        if any(each.received != self._claimed_from_each[queue] for queue, each in quotas.items()):
            return None  # Only the main thread can tell how many tasks the last claim has made.
        wanted = self._wanted(ahead=not self._is_wary)
        if wanted <= 0 and not any(each.top_up for each in quotas.values()):
            return None
        live = [queue for queue in self._live_queues() if self._jobs_for(queue, wanted) > 0]
        if not live:
            return None
        share = wanted if self._settings.strict_order else math.ceil(wanted / len(live))
        limit = self._jobs_for(live[0], share)
        return (live[0], limit) if limit > 0 else None  # Another thread may have taken the room.

    def _jobs_for(self, queue: str, tasks: int) -> int:
        if queue in self._capped.caps:
            tasks = min(tasks, self._capped.room_for(idle_threads=self._needed - self._claimed))
        return quota.jobs_for(tasks) if (quota := self._quotas.get(queue)) else tasks

    def _live_queues(self) -> list[str]:
        """Return the queues that may have a job to claim, in the order in which to try them."""
        if not self._has_found_queues and (
            self._expects_nothing or len(self._queues) > _FEW_QUEUES
        ):
            self._empty = set(self._queues).difference(self._driver.ready_queues())
            self._has_found_queues, self._expects_nothing = True, False
        return [queue for queue in self._queues if queue not in self._empty]

    def _wanted(self, *, ahead: bool) -> int:
        ahead &= self._engine.held_bytes <= _MOST_HELD_BYTES
        return (self._allowed if ahead else min(self._needed, self._allowed)) - self._claimed

    def _claim_from(self, queue: str, limit: int) -> list[Claim]:
        try:
            claims = self._engine.claim(queue, limit)
        except DatabaseError as error:
            if isinstance(error, DatabaseTimeout):
                self._most = max(1, limit // 2)
            self._poll_at = 0  # It may have been stored all the same.
            raise
        if queue in self._capped.caps:
            self._capped.add(queue, claims, asked=limit)
        return claims

    def _examine(self, claimed: Claimed) -> Claimed:
        """Store that the suspects have not started, and add how far apart each must be kept."""
        if not (keys := [ClaimKey.of(claim) for claim in claimed.claims if claim.alone]):
            return claimed
        driver, ids = self._driver, [key.id for key in keys]
        try:
            driver.amend([], keys, {"started_at": None})
            rows = driver.select(Query(ids=ids), bodies=False)
            history = driver.history(ids)
        except DatabaseError as error:
            self.outage.failed(error, writing_jobs=True)
            return claimed._replace(isolated=ids)  # They are claimed, so they must be delivered.
        # Each crash at least halves a job's group, whichever workers it goes through.
        crashes = Counter(run.job_id for run in history if run.outcome == "suspect")
        guilty = {run.job_id for run in history if run.error_class == "RunnerCrashed"}
        return claimed._replace(
            isolated=[row.id for row in rows if row.losses >= _ISOLATED_AFTER_LOSSES],
            largest_groups={
                row.id: max(1, self._settings.threads >> crashes[row.id])
                for row in rows
                if row.losses < _ALONE_AFTER_LOSSES and row.id not in guilty
            },
        )

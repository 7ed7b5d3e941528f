"""Decides how many jobs to claim, and which runner gets each."""

import itertools
import time
from collections import deque
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from queuety_core import Claim, ClaimKey
from queuety_engine import Engine
from queuety_worker.pool.capacity import Capacity
from queuety_worker.pool.prefetch import STALL_SECONDS, Prefetch
from queuety_worker.pool.reactor import Reactor
from queuety_worker.pool.runner_process import Crash, RunnerProcess, RunnerState, Task
from queuety_worker.pool.suspects import Suspects
from queuety_worker.services.claimer import Claimed

if TYPE_CHECKING:
    from queuety_core import WorkerSettings

_CRASH_PATIENCE = 10.0
_QUICK = 8
"""Jobs count as quick if this many are fed ahead."""


class _WaitingCrash(NamedTuple):
    """A crash that is settled as it stands, unless a runner takes it by `until`."""

    crash: Crash
    until: float


class Feeder:
    """Holds the work that no runner has yet. `runners` is the pool's own list."""

    def __init__(
        self,
        settings: "WorkerSettings",
        runners: Sequence[RunnerProcess],
        capacity: Capacity,
        engine: Engine,
        reactor: Reactor,
    ) -> None:
        self._settings = settings
        self._runners = runners
        self._capacity = capacity
        self._engine = engine
        self._backlog: deque[Claim] = deque()
        self.suspects = Suspects(runners, capacity, engine, reactor)
        self._crashes: deque[_WaitingCrash] = deque()
        self._fed_at = self._start_by = 0.0
        self._last_waiters_key: str | None = None
        self._last_waiters_runner: RunnerProcess | None = None
        self.prefetch = Prefetch(settings.threads)

    @property
    def is_empty(self) -> bool:
        return not (self._backlog or self._crashes) and self.suspects.is_empty

    @property
    def has_crashes(self) -> bool:
        """Whether a crash waits for a runner to record it."""
        return bool(self._crashes)

    def needed(self) -> int:
        """Return how many more jobs it takes to give every thread one."""
        idle = sum(max(0, threads - len(each.tasks)) for each, threads in self._available().items())
        return max(0, idle - len(self._backlog))

    def wanted(self) -> int:
        """Return how many jobs to claim now. Small top-ups wait until a thread needs them."""
        available = self._available()
        room = sum(itertools.starmap(self._room, available.items())) - len(self._backlog)
        has_idle_thread = any(len(runner.tasks) < threads for runner, threads in available.items())
        is_worthwhile = room * 2 >= self.prefetch.ahead * len(available)
        return max(room, 0) if has_idle_thread or is_worthwhile else 0

    def runners_wanted(self, now: float) -> int:
        """Return how many runners should be starting or ready."""
        suspects, capacity = self.suspects, self._capacity
        if suspects.have_the_worker:
            return int(self.has_crashes)
        groups = suspects.runners_wanted(now)
        kept = min(suspects.threads_wanted(), capacity.free()) if groups else 0
        return max(capacity.runners_wanted(kept) + groups, self.has_crashes)

    def accept(self, claimed: Claimed) -> None:
        lapses_at = claimed.lapses_at
        self._start_by = min(self._start_by, lapses_at) if self._backlog else lapses_at
        self._fed_at = time.monotonic()
        self._backlog += [claim for claim in claimed.claims if not claim.alone]
        suspects = [claim for claim in claimed.claims if claim.alone]
        self.suspects.add(suspects, claimed.isolated, claimed.largest_groups or {})

    def add_crash(self, crash: Crash) -> None:
        self._crashes.append(_WaitingCrash(crash, time.monotonic() + _CRASH_PATIENCE))

    def hand_back(self, unstarted: Collection[Task]) -> None:
        """Let any worker have these jobs. A crash stays, for another runner to record."""
        for task in unstarted:
            if isinstance(task, Crash):
                self.add_crash(task)
        self._engine.hand_back([task for task in unstarted if isinstance(task, Claim)])

    def withdraw(self, keys: Collection[ClaimKey]) -> None:
        for claim in [claim for claim in self._backlog if ClaimKey.of(claim) in keys]:
            self._backlog.remove(claim)
            self.hand_back([claim])
        self.hand_back(self.suspects.remove(keys))

    def distribute(self, now: float, *, draining: bool) -> None:
        while self._crashes and self._crashes[0].until <= now:
            self._engine.settle([self._crashes.popleft().crash])
        for runner in self._runners if self._crashes else ():
            has_room = (
                runner.state is RunnerState.READY and len(runner.tasks) < self._settings.threads
            )
            if self._crashes and has_room:
                runner.give_crash(self._crashes.popleft().crash)
        if draining:
            self.hand_back(self.suspects.remove())
        self.suspects.start_next(now)
        if self._backlog and not draining:
            self._feed_waiters_together()
            self._feed()
        # What no runner can take soon goes back, for other workers to have.
        if self._backlog and (draining or now - self._fed_at > STALL_SECONDS):
            self.hand_back(self._backlog)
            self._backlog.clear()

    def _available(self) -> dict[RunnerProcess, int]:
        """Return the runners that may be fed, and how many threads each may use."""
        if self.suspects.need_the_worker:
            return {}
        return self._capacity.allowances(kept=self.suspects.threads_wanted())

    def _room(self, runner: RunnerProcess, threads: int) -> int:
        stalled = time.monotonic() - runner.active_at > STALL_SECONDS and runner.tasks
        # A runner would start jobs that were fed ahead on the threads that it must leave unused.
        may_feed_ahead = not stalled and threads == self._settings.threads
        window = threads + (self.prefetch.ahead if may_feed_ahead else 0)
        if self._settings.max_jobs and not runner.is_kept_on:
            window = min(window, self._settings.max_jobs - runner.served)
        return max(0, window - len(runner.tasks))

    def _feed_waiters_together(self) -> None:
        """Quick jobs that one key woke may share it in turn, but only within one runner."""
        key, available = self._backlog[0].wait_key, self._available()
        if not (self._engine.app.is_kept(key) and available and self.prefetch.ahead >= _QUICK):
            return
        if self._last_waiters_runner not in available or key != self._last_waiters_key:
            self._last_waiters_runner = min(available, key=lambda runner: len(runner.tasks))
        runner, self._last_waiters_key = self._last_waiters_runner, key
        alike = itertools.takewhile(lambda claim: claim.wait_key == key, self._backlog)
        if count := len([*itertools.islice(alike, self._room(runner, available[runner]))]):
            runner.give([self._backlog.popleft() for _ in range(count)], self._start_by)

    def _feed(self) -> None:
        """Give the backlog to the runners, so as to leave them equally loaded."""
        backlog, available = self._backlog, self._available()
        shares = dict.fromkeys(sorted(available, key=lambda runner: len(runner.tasks)), 0)
        rooms = {each: room for each in shares if (room := self._room(each, available[each]))}
        left = len(backlog)
        while left and rooms:
            runner = min(rooms, key=lambda runner: len(runner.tasks) + shares[runner])
            step = min(rooms[runner] - shares[runner], max(1, left // (2 * len(rooms))))
            shares[runner] += step
            left -= step
            if shares[runner] == rooms[runner]:
                del rooms[runner]
        for runner, share in shares.items():
            if share:
                runner.give([backlog.popleft() for _ in range(share)], self._start_by)

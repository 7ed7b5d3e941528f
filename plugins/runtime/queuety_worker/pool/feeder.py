"""Decides how many jobs to claim, and which runner gets each."""

import itertools
import math
import time
from collections import Counter, deque
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from queuety_core import Claim, ClaimKey
from queuety_engine import Engine
from queuety_worker.bundles import Bundle, Outcomes
from queuety_worker.pool.capacity import Capacity
from queuety_worker.pool.lobby import Lobby, Waiting
from queuety_worker.pool.prefetch import STALL_SECONDS, Prefetch
from queuety_worker.pool.reactor import Reactor
from queuety_worker.pool.runner_process import Crash, RunnerProcess, RunnerState, Task, claims_of
from queuety_worker.pool.suspects import Suspects
from queuety_worker.services.claimer import Claimed
from queuety_worker.services.quota import Quota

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
        self.lobby = Lobby(engine)
        self._bundle_seconds: dict[str, float] = {}
        self._crashes: deque[_WaitingCrash] = deque()
        self._fed_at = self._start_by = 0.0
        self._last_waiters_key: str | None = None
        self._last_waiters_runner: RunnerProcess | None = None
        self.prefetch = Prefetch(settings.threads)

    @property
    def is_empty(self) -> bool:
        return not (self._backlog or self._crashes or self.lobby.waiting) and self.suspects.is_empty

    @property
    def has_crashes(self) -> bool:
        """Whether a crash waits for a runner to record it."""
        return bool(self._crashes)

    def needed(self) -> int:
        """Return how many more jobs it takes to give every thread one."""
        idle = sum(max(0, threads - len(each.tasks)) for each, threads in self._available().items())
        return max(0, idle - self._unfed())

    def wanted(self) -> int:
        """Return how many jobs to claim now. Small top-ups wait until a thread needs them."""
        available = self._available()
        room = sum(itertools.starmap(self._room, available.items())) - self._unfed()
        has_idle_thread = any(len(runner.tasks) < threads for runner, threads in available.items())
        is_worthwhile = room * 2 >= self.prefetch.ahead * len(available)
        return max(room, 0) if has_idle_thread or is_worthwhile else 0

    def quotas(self) -> dict[str, Quota]:
        """Return how to turn `wanted` into a number of jobs, for queues where the two differ."""
        if not self.lobby.is_in_use:
            return {}
        now, available = time.monotonic(), self._available()
        ending = [it.claims[0].queue for each in available if (it := each.ending_bundle(now))]
        most_bundles = sum(available.values()) + len(available)
        return self.lobby.quotas(now, self._running(), ending, most_bundles, not self._backlog)

    def runners_wanted(self, now: float) -> int:
        """Return how many runners should be starting or ready."""
        suspects, capacity = self.suspects, self._capacity
        if suspects.have_the_worker:
            return int(self.has_crashes)
        groups = suspects.runners_wanted(now)
        kept = min(suspects.threads_wanted(), capacity.free()) if groups else 0
        return max(capacity.runners_wanted(kept) + groups, self.has_crashes)

    def accept(self, claimed: Claimed) -> None:
        if not (claims := self.lobby.take(claimed)):
            return
        lapses_at = claimed.lapses_at
        self._start_by = min(self._start_by, lapses_at) if self._backlog else lapses_at
        self._fed_at = time.monotonic()
        self._backlog += [claim for claim in claims if not claim.alone]
        self._add_suspects([claim for claim in claims if claim.alone], claimed)

    def on_bundle_ended(self, bundle: Bundle, outcomes: Outcomes, seconds: float) -> None:
        runs, sequel = bundle.after(outcomes)
        self._bundle_seconds[bundle.claims[0].name] = seconds
        self._engine.settle(runs)
        if sequel:
            self.lobby.add_sequel(sequel)

    def add_crash(self, crash: Crash) -> None:
        self._crashes.append(_WaitingCrash(crash, time.monotonic() + _CRASH_PATIENCE))

    def hand_back(self, unstarted: Collection[Task]) -> None:
        """Let any worker have these jobs. A crash and a sequel stay, for another runner."""
        for task in unstarted:
            if isinstance(task, Crash):
                self.add_crash(task)
            elif isinstance(task, Bundle) and task.is_sequel:
                self.lobby.add_sequel(task)
            elif isinstance(task, Bundle):
                self._engine.hand_back(task.claims)
        self._engine.hand_back([task for task in unstarted if isinstance(task, Claim)])

    def withdraw(self, keys: Collection[ClaimKey]) -> None:
        for claim in [claim for claim in self._backlog if ClaimKey.of(claim) in keys]:
            self._backlog.remove(claim)
            self.hand_back([claim])
        self.hand_back(self.suspects.remove(keys) + self.lobby.remove(keys))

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
            self.hand_back(self.suspects.remove() + self.lobby.remove())
        self.suspects.start_next(now)
        if self._backlog and not draining:
            if self.lobby.waiting:
                self._feed_from_lobby(now, only_first=True)
            self._feed_waiters_together()
            self._feed()
        if self.lobby.waiting:
            self._feed_from_lobby(now)
            self.hand_back(self.lobby.remove_late(now))
        # What no runner can take soon goes back, for other workers to have.
        if self._backlog and (draining or now - self._fed_at > STALL_SECONDS):
            self.hand_back(self._backlog)
            self._backlog.clear()

    def _available(self) -> dict[RunnerProcess, int]:
        """Return the runners that may be fed, and how many threads each may use."""
        if self.suspects.need_the_worker:
            return {}
        return self._capacity.allowances(kept=self.suspects.threads_wanted())

    def _unfed(self) -> int:
        """Return how many tasks are here that lack only a thread."""
        if not self.lobby.waiting:
            return len(self._backlog)
        return len(self._backlog) + len([*self.lobby.startable(time.monotonic(), self._running())])

    def _running(self) -> Counter[str]:
        """Count by queue the tasks that have come out of the lobby, and have not ended."""
        given = [claims_of(task)[0] for each in self._runners for task in each.singles.values()]
        return Counter(claim.queue for claim in given + self.suspects.unstarted)

    def _add_suspects(self, claims: Sequence[Claim], claimed: Claimed) -> None:
        self.suspects.add(claims, claimed.isolated, claimed.largest_groups or {})

    def _feed_from_lobby(self, now: float, *, only_first: bool = False) -> None:
        for waiting in self.lobby.startable(now, self._running()):
            if only_first and not waiting.goes_first:
                continue
            task = waiting.task
            if isinstance(task, Claim) and task.alone and waiting.claimed:
                self._add_suspects([task], waiting.claimed)
            elif runner := self._runner_for(waiting):
                if isinstance(task, Bundle):
                    task.expected_seconds = self._bundle_seconds.get(task.claims[0].name, math.inf)
                runner.give_one(task, self._engine.safe_until)
            else:
                continue
            self.lobby.leave(waiting)

    def _runner_for(self, waiting: Waiting) -> RunnerProcess | None:
        """A bundle that is not full goes on filling here, instead of waiting behind another."""
        is_sequel = isinstance(waiting.task, Bundle) and waiting.task.is_sequel
        able = []
        for runner, threads in self._available().items():
            may_queue = not (is_sequel or (waiting.room and runner.singles))
            if self._room(runner, threads) and (len(runner.tasks) < threads or may_queue):
                able.append(runner)
        return min(able, key=lambda runner: len(runner.tasks), default=None)

    def _room(self, runner: RunnerProcess, threads: int) -> int:
        now = time.monotonic()
        stalled = runner.is_stalled(now) and runner.tasks
        ahead = max(0 if stalled else self.prefetch.ahead, bool(runner.ending_bundle(now)))
        # A runner would start jobs that were fed ahead on the threads that it must leave unused.
        window = threads + (ahead if threads == self._settings.threads else 0)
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

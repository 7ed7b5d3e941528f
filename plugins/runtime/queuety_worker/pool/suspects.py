"""Runs suspects in ever smaller groups, until a crash or a loss can be pinned on one."""

import functools
import itertools
import math
import time
from collections import deque
from collections.abc import Collection, Mapping, Sequence

from queuety_core import Claim, ClaimKey
from queuety_engine import Engine
from queuety_worker.pool.capacity import Capacity
from queuety_worker.pool.reactor import Reactor
from queuety_worker.pool.runner_process import RunnerProcess, RunnerState

_ISOLATION_SECONDS = 60.0
"""How long a job waits for the whole worker. The jobs running there may be waiting for it."""
_MOST_GROUPS = 4


class Suspects:
    """The claimed jobs that wait for a runner apart from other work, or for the whole worker.

    A group that crashes comes back as suspects, perhaps to another worker, and is split again.

    A job that only waits here must not be charged if the worker is lost. So its row says that
    it has not started, and it is given to a runner only once the row says that it has.
    """

    def __init__(
        self, runners: Sequence[RunnerProcess], capacity: Capacity, engine: Engine, reactor: Reactor
    ) -> None:
        self._runners = runners
        self._capacity = capacity
        self._engine = engine
        self._reactor = reactor
        self.waiting: deque[Claim] = deque()
        self._starting: set[Claim] = set()
        self._isolated: set[int] = set()
        self._isolated_in: RunnerProcess | None = None
        self._largest_groups: dict[int, int] = {}
        self._share = 1
        self.turn_began = 0.0

    @property
    def is_empty(self) -> bool:
        return not (self.waiting or self._starting)

    @property
    def unstarted(self) -> list[Claim]:
        return [*self.waiting, *self._starting]

    @property
    def have_the_worker(self) -> bool:
        if self._isolated_in and (
            self._isolated_in.state is RunnerState.READY or self._isolated_in not in self._runners
        ):
            self._isolated_in = None
        return self._isolated_in is not None

    @property
    def need_the_worker(self) -> bool:
        """Whether a job has the worker to itself, or is next and waits for that."""
        is_next = self.waiting and self.waiting[0].id in self._isolated
        return self.have_the_worker or bool(is_next and self._capacity.places())

    def add(
        self, claims: Sequence[Claim], isolated: Collection[int], largest_groups: Mapping[int, int]
    ) -> None:
        if not claims:
            return
        if not self.waiting:
            self.turn_began = time.monotonic()
            self._isolated.clear()
            self._largest_groups.clear()
        self.waiting += claims
        self._isolated.update(isolated)
        self._largest_groups.update(largest_groups)
        # Half of the places are left for the next round, since these groups may run for long.
        groups = max(2, min(_MOST_GROUPS, self._capacity.places() // 2))
        self._share = math.ceil(len(self.waiting) / groups)

    def remove(self, keys: Collection[ClaimKey] | None = None) -> list[Claim]:
        """Give up these claims, or all, and return those of them that were waiting here."""
        removed = [claim for claim in self.unstarted if keys is None or ClaimKey.of(claim) in keys]
        self.waiting = deque(claim for claim in self.waiting if claim not in removed)
        self._starting.difference_update(removed)
        return removed

    def threads_wanted(self) -> int:
        """Return how many threads to keep from other jobs, for the groups that have a place."""
        if not self.waiting:
            return 0
        return min(len(self.waiting), self._capacity.places() * self._group_size())

    def runners_wanted(self, now: float) -> int:
        """Return how many groups lack only a runner."""
        if not self.waiting or not self._may_start(now):
            return 0
        threads = min(self.threads_wanted(), self._capacity.free())
        return min(threads, 1) if self.need_the_worker else math.ceil(threads / self._group_size())

    def start_next(self, now: float) -> None:
        for runner in self._runners if self.waiting else ():
            if runner.state is RunnerState.READY and not runner.tasks and self.runners_wanted(now):
                self._start(runner, self._next_group())
                self.turn_began = now

    def _group_size(self) -> int:
        return min(self._share, self._largest_groups.get(self.waiting[0].id, 1))

    def _next_group(self) -> list[Claim]:
        size = min(self._group_size(), self._capacity.free())
        fit = (claim for claim in self.waiting if self._largest_groups.get(claim.id, 1) >= size)
        group = [*itertools.islice(fit, size)]
        for claim in group:
            self.waiting.remove(claim)
        return group

    def _may_start(self, now: float) -> bool:
        if not self.need_the_worker:
            return True
        is_busy = self._starting or any(runner.tasks for runner in self._runners)
        return not self._isolated_in and (not is_busy or now - self.turn_began > _ISOLATION_SECONDS)

    def _start(self, runner: RunnerProcess, group: Sequence[Claim]) -> None:
        runner.state, runner.promised = RunnerState.RESERVED, len(group)
        self._isolated_in = runner if group[0].id in self._isolated else None
        self._starting.update(group)
        for claim in group:
            then = functools.partial(self._reactor.post, self._give, runner, claim)
            self._engine.mark_started(claim, then)

    def _give(self, runner: RunnerProcess, claim: Claim, start_by: float) -> None:
        runner.promised -= 1
        if claim not in self._starting:
            return
        self._starting.remove(claim)
        if runner.state is RunnerState.RESERVED and runner in self._runners:
            runner.give_one(claim, start_by)
        else:
            self._engine.hand_back([claim])

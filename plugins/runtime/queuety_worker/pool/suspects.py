"""Starts the jobs that must run alone, so that the next crash or loss can be pinned on one."""

import functools
import time
from collections import deque
from collections.abc import Collection, Sequence

from queuety_core import Claim, ClaimKey
from queuety_engine import Engine
from queuety_worker.pool.reactor import Reactor
from queuety_worker.pool.runner_process import RunnerProcess, RunnerState

_ISOLATION_SECONDS = 60.0
"""How long a job waits for the whole worker. The jobs running there may be waiting for it."""


class Suspects:
    """The claimed jobs that wait for a runner to themselves, or for the whole worker.

    A job that only waits here must not be charged if the worker is lost. So its row says that
    it has not started, and it is given to a runner only once the row says that it has.
    """

    def __init__(self, runners: Sequence[RunnerProcess], engine: Engine, reactor: Reactor) -> None:
        self._runners = runners
        self._engine = engine
        self._reactor = reactor
        self.waiting: deque[Claim] = deque()
        self._starting: set[Claim] = set()
        self._isolated: set[int] = set()
        self._isolated_in: RunnerProcess | None = None
        self._turn_began = 0.0

    @property
    def is_empty(self) -> bool:
        return not (self.waiting or self._starting)

    @property
    def need_the_worker(self) -> bool:
        """Whether a job has the worker to itself, or is next and waits for that."""
        if self._isolated_in and (
            self._isolated_in.state is RunnerState.READY or self._isolated_in not in self._runners
        ):
            self._isolated_in = None
        return bool(self._isolated_in or (self.waiting and self.waiting[0].id in self._isolated))

    def add(self, claims: Sequence[Claim], isolated: Collection[int]) -> None:
        if not self.waiting:
            self._turn_began = time.monotonic()
            self._isolated.clear()
        self.waiting += claims
        self._isolated.update(isolated)

    def remove(self, keys: Collection[ClaimKey] | None = None) -> list[Claim]:
        """Give up these claims, or all, and return those of them that were waiting here."""
        claims = [*self.waiting, *self._starting]
        removed = [claim for claim in claims if keys is None or ClaimKey.of(claim) in keys]
        self.waiting = deque(claim for claim in self.waiting if claim not in removed)
        self._starting.difference_update(removed)
        return removed

    def start_next(self, now: float) -> None:
        for runner in self._runners:
            if not self.waiting or (self.need_the_worker and not self._may_isolate(now)):
                return
            if runner.state is RunnerState.READY and not runner.tasks:
                claim, self._turn_began = self.waiting.popleft(), now
                runner.state = RunnerState.RESERVED
                self._isolated_in = runner if claim.id in self._isolated else None
                self._starting.add(claim)
                then = functools.partial(self._reactor.post, self._give, runner, claim)
                self._engine.mark_started(claim, then)

    def _may_isolate(self, now: float) -> bool:
        is_busy = self._starting or any(runner.tasks for runner in self._runners)
        return not self._isolated_in and (
            not is_busy or now - self._turn_began > _ISOLATION_SECONDS
        )

    def _give(self, runner: RunnerProcess, claim: Claim, start_by: float) -> None:
        is_reserved = runner.state is RunnerState.RESERVED and runner in self._runners
        if claim in self._starting and is_reserved:
            runner.give([claim], start_by)
        elif claim in self._starting:
            self._engine.hand_back([claim])
        elif is_reserved:
            runner.state = RunnerState.READY
        self._starting.discard(claim)

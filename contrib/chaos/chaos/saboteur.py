"""Carries out the planned faults, each on a thread, and records what each hit and when."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor, Future

from chaos.evidence import Fault
from chaos.faults import DATABASE, EVERYTHING, Faults, Option, Timing
from chaos.plan import PlannedFault


class Saboteur:
    def __init__(
        self,
        plan: Sequence[PlannedFault],
        faults: Faults,
        threads: Executor,
        stop: threading.Event,
        have_jobs_kept_up: Callable[[PlannedFault], bool],
    ) -> None:
        self._waiting, self._have_jobs_kept_up = deque(plan), have_jobs_kept_up
        self._faults, self._threads, self._stop = faults, threads, stop
        self._began = time.monotonic()
        self._held_at = plan[0].after if plan else math.inf
        self._open: dict[Future[Fault], Hashable] = {}
        """The faults under way, and what each occupies."""
        self.done: list[Fault] = []

    @property
    def is_finished(self) -> bool:
        return not self._waiting and not self._open

    def elapsed(self) -> float:
        """The plan's clock. It waits for each fault, so that on a slow machine jobs are left."""
        return min(time.monotonic() - self._began, self._held_at)

    def turn(self) -> None:
        """Note the faults that have ended, and begin the next if it is due."""
        for future in [future for future in self._open if future.done()]:
            self.done.append(future.result())
            if self._open.pop(future) == EVERYTHING:
                self._let_the_clock_go()
        if self._waiting and self._waiting[0].after <= self.elapsed():
            self._try_to_begin(self._waiting[0])

    def wait(self) -> None:
        """Let the faults under way end, and leave out the rest."""
        self.done += [future.result() for future in self._open]
        self._open.clear()

    def _try_to_begin(self, planned: PlannedFault) -> None:
        if not self._have_jobs_kept_up(planned):
            return
        busy = set(self._open.values())
        options = [] if EVERYTHING in busy else self._faults.options(planned.kind, planned.pick)
        options = [each for each in options if _has_room(planned, each, busy)]
        if options:
            option = options[planned.pick % len(options)]
            self._open[self._threads.submit(self._carry_out, planned, option)] = option.occupies
            self._waiting.popleft()
            if option.occupies != EVERYTHING:
                self._let_the_clock_go()

    def _let_the_clock_go(self) -> None:
        self._began = time.monotonic() - self.elapsed()
        self._held_at = self._waiting[0].after if self._waiting else math.inf

    def _carry_out(self, planned: PlannedFault, option: Option) -> Fault:
        began, ends = time.time(), list[float]()
        option.act(
            Timing(lambda: self._stop.wait(planned.seconds), lambda: ends.append(time.time()))
        )
        ended = ends[0] if ends else time.time()
        return Fault(planned.kind, began, ended, option.supervisor, option.runner)


def _has_room(planned: PlannedFault, option: Option, busy: set[Hashable]) -> bool:
    if planned.kind == "fail over":  # The standby must be there, and up to date.
        return DATABASE not in busy
    return option.occupies is None or option.occupies not in busy

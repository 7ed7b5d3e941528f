"""Keeps the runners alive and on time, and hears their reports. It touches no database."""

import functools
import logging
import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from queuety_core.base.errors import ConfigError
from queuety_core.base.signals import describe_exit
from queuety_core.model.outcomes import Outcome
from queuety_core.model.rows import ClaimKey
from queuety_core.model.slots import Answer, Release, Take
from queuety_core.worker import messages
from queuety_core.worker.pool.crashes import outcome_after_death
from queuety_core.worker.pool.feeder import Feeder
from queuety_core.worker.pool.prefetch import MOST_AHEAD, STALL_SECONDS
from queuety_core.worker.pool.reactor import Reactor
from queuety_core.worker.pool.runner_process import Child
from queuety_core.worker.services.settler import Settler

if TYPE_CHECKING:
    from queuety_core.config.settings import WorkerSettings

log = logging.getLogger("queuety")

_EXIT_PATIENCE = 5.0
_CHECK_SECONDS = 0.05


class Pool:
    def __init__(
        self,
        settings: "WorkerSettings",
        size: int,
        greeting: object,
        reactor: Reactor,
        settler: Settler,
        on_ready: Callable[[list[str]], None],
    ) -> None:
        self._settings = settings
        self._size = size
        self._greeting = greeting
        self._reactor = reactor
        self._settler = settler
        self._on_ready = on_ready
        self._children: list[Child] = []
        self.feeder = Feeder(settings, self._children, settler)
        self._has_started = self._draining = self._asked = False
        self._spawn_at = self._checked_at = 0.0

    @property
    def is_idle(self) -> bool:
        return self.feeder.is_empty and not any(child.work for child in self._children)

    @property
    def is_empty(self) -> bool:
        return not self._children and self.is_idle

    def is_streaming(self) -> bool:
        """Whether runners have plenty to do, and are waiting for no answer."""
        asked, self._asked = self._asked, False
        plenty = self._settings.threads + MOST_AHEAD // 5
        return not asked and any(len(child.work) > plenty for child in self._children)

    def stop_jobs(self, claims: Collection[ClaimKey]) -> None:
        """Stop or hand back these claims' jobs: they were cancelled, or are no longer ours."""
        for child in self._children:
            for serial in [
                n for n, (claim, _) in child.work.items() if ClaimKey.of(claim) in claims
            ]:
                self.feeder.hand_back(child.take_back())
                if serial in child.work:
                    child.cancel(serial)
        self.feeder.withdraw(claims)

    def renew_runners(self) -> None:
        """Replace each runner once its running jobs have ended."""
        self._spawn_at = 0
        for child in self._children:
            self._retire(child)

    def drain(self) -> None:
        """Start no more jobs, and let the runners exit."""
        self._draining = True
        self.renew_runners()

    def abandon(self) -> None:
        """Kill the runners, and hand back their jobs."""
        self._draining = True
        for child in list(self._children):
            child.doomed = True
            self._bury(child)
        self.feeder.distribute(float("inf"), draining=True)

    def turn(self) -> float:
        """Do what is due, and return the seconds until something next may be."""
        now = time.monotonic()
        thorough = now - self._checked_at >= _CHECK_SECONDS
        self._checked_at = now if thorough else self._checked_at
        for child in list(self._children):
            self._watch(child, now, thorough)
        wanted = int(self.feeder.has_verdicts) if self._draining else self._size
        # A stuck or worn runner keeps its place until it has gone, so `processes` is a true bound.
        while len(self._children) < wanted and now >= self._spawn_at:
            self._spawn()
        self.feeder.distribute(now, draining=self._draining)
        for child in self._children:
            for outbox in (child.feed, child.control):
                self._reactor.keep_flushing(outbox)
        deadlines = [at - now for c in self._children for at, _ in c.deadlines.values() if at > now]
        quiet = self.is_idle and not any(child.retiring for child in self._children)
        return min([0.5 if quiet else _CHECK_SECONDS, *deadlines])

    def _spawn(self) -> None:
        try:
            child = Child(self._greeting)
        except OSError as error:  # The host is out of memory, processes, files or disk.
            self._failed_to_start(f"A runner could not be created: {error}.")
            return
        self._children.append(child)
        self._reactor.watch(child.reports.fd, functools.partial(self._read, child))

    def _watch(self, child: Child, now: float, thorough: bool) -> None:
        # A job's forked child can keep the pipe open, so its end is not the only sign of death.
        if (child.kill_at and child.kill_at <= now) or (
            thorough and child.process.poll() is not None
        ):
            self._bury(child)
            return
        child.poke_overdue(now)
        if len(child.work) > self._settings.threads and now - child.active_at > STALL_SECONDS:
            self.feeder.pace.stall()
            self.feeder.hand_back(child.take_back())
        if child.kill_at:
            return
        if stuck := child.stuck(now):
            self._retire(child)
            child.stuck_since = child.stuck_since or now
            if (
                stuck >= child.work.keys()
                or now - child.stuck_since > self._settings.neighbour_grace
            ):
                child.doom()
            return
        child.stuck_since = None
        if self._draining and not self.feeder.has_verdicts:
            self._retire(child)
        if child.retiring and not child.work:
            child.dismiss(_EXIT_PATIENCE if child.ready else 0)

    def _read(self, child: Child) -> None:
        try:
            self._receive(child, child.reports.read())
        except EOFError:
            self._bury(child)

    def _receive(self, child: Child, received: list[Any]) -> None:
        runs, seconds = [], 0.0
        for message in received:
            if message[0] == messages.OUTCOME:
                claim, verdict = child.finish(message[1])
                outcome = Outcome._make(message[2])
                runs.append((claim, outcome))
                if not verdict and outcome.started and outcome.finished:
                    seconds += outcome.finished - outcome.started
            else:
                self._on_message(child, *message)
        if runs:
            self.feeder.pace.observe(len(runs), seconds)
            child.active_at, child.alone = time.monotonic(), False
            child.served += len(runs)
            self._settler.settle(runs, more_soon=len(child.work) >= self._settings.threads)
            if self._is_worn(child):
                self._retire(child)

    def _on_message(self, child: Child, kind: int, subject: Any = None, *details: Any) -> None:
        if kind == messages.READY:
            child.ready = self._has_started = True
            self._on_ready(subject)
        elif kind == messages.REFUSED:
            child.retiring = True
            self._failed_to_start(subject)
        elif kind == messages.RETIRE:
            self._retire(child)
        elif subject not in child.work:
            return
        elif kind == messages.TAKE:
            self._asked = True
            answer = functools.partial(self._reactor.post, self._answer, child, subject)
            self._settler.take(Take(child.work[subject][0], *details), answer)
        elif kind == messages.RELEASE:
            self._settler.release(Release(child.work[subject][0], *details))
        elif kind == messages.PROGRESS:
            self._settler.set_progress(child.work[subject][0], *details)
        elif kind == messages.HEARD:
            child.unheard.discard(subject)
        elif details[0]:
            child.deadlines[subject] = details[0]
        else:
            child.deadlines.pop(subject, None)

    def _answer(self, child: Child, serial: int, answer: Answer) -> None:
        self._asked = True
        if child in self._children:
            child.control.send((messages.ANSWER, serial, answer))

    def _is_worn(self, child: Child) -> bool:
        settings = self._settings
        if settings.max_jobs and child.served >= settings.max_jobs:
            return True
        return bool(settings.max_memory_mb and _megabytes(child) > settings.max_memory_mb)

    def _retire(self, child: Child) -> None:
        if not child.retiring:
            child.retiring = True
            self.feeder.hand_back(child.take_back())

    def _bury(self, child: Child) -> None:
        """End the runner's process group, and account for each job that it had."""
        child.kill()
        self._children.remove(child)
        self._reactor.forget(child.reports.fd, child.feed.fd, child.control.fd)
        try:
            self._receive(child, child.last_reports())
            self.feeder.hand_back(child.take_back())
            for serial, (claim, verdict) in child.work.items():
                outcome = verdict or outcome_after_death(child, serial)
                if outcome.kind == "error" and not verdict:
                    self.feeder.ask_price(claim, outcome)
                else:
                    self._settler.settle([(claim, outcome)])
            if not (child.ready or child.retiring or child.doomed):
                self._failed_to_start(f"A runner {describe_exit(child.process.returncode)}.")
        finally:
            child.close()

    def _failed_to_start(self, problem: str) -> None:
        if not self._has_started:
            raise ConfigError(problem)
        log.error("A new runner could not start, and will be tried again: %s", problem)
        self._spawn_at = time.monotonic() + 2


def _megabytes(child: Child) -> float:
    import psutil

    try:
        return float(psutil.Process(child.process.pid).memory_info().rss / 2**20)
    except psutil.Error:
        return 0

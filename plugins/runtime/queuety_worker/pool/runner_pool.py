"""Keeps the runners alive and on time, and reads their reports. It touches no database."""

import functools
import logging
import math
import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from queuety_core import Claim, ClaimKey, ConfigError, Outcome
from queuety_engine import Engine
from queuety_worker import messages
from queuety_worker.bundles import Bundle
from queuety_worker.pool.capacity import Capacity
from queuety_worker.pool.crashes import outcome_after_death
from queuety_worker.pool.feeder import Feeder
from queuety_worker.pool.job_requests import JobRequests
from queuety_worker.pool.reactor import Reactor
from queuety_worker.pool.runner_process import (
    Crash,
    Launch,
    NotYet,
    RunnerProcess,
    RunnerState,
    claims_of,
)
from queuety_worker.signals import describe_exit

if TYPE_CHECKING:
    from queuety_core import WorkerSettings

log = logging.getLogger("queuety")

_EXIT_PATIENCE = 5.0
_CHECK_SECONDS = 0.05
_LOOK_AHEAD_PATIENCE = 10.0
_SLOW_START_SECONDS = 60.0
_LEAST_UNREAD_SECONDS = 2.0
_as_outcome: Callable[[Any], Outcome] = functools.partial(tuple.__new__, Outcome)  # `_make`, in C.


class Pool:
    """Keeps the threads of `size` runners at work, and passes what they report to the engine."""

    def __init__(
        self,
        settings: "WorkerSettings",
        size: int,
        startup: messages.Startup,
        launch: Launch,
        reactor: Reactor,
        engine: Engine,
        on_ready: Callable[[messages.Ready], None],
        on_prepared: Callable[[int, bytes | None], None],
    ) -> None:
        self._settings = settings
        self._startup, self._launch = startup, launch
        self._reactor = reactor
        self._engine = engine
        self._on_ready = on_ready
        self._on_prepared = on_prepared
        self._runners: list[RunnerProcess] = []
        self._capacity = Capacity(self._runners, size, settings.threads)
        self.feeder = Feeder(settings, self._runners, self._capacity, engine, reactor)
        self._requests = JobRequests(self._runners, reactor, engine)
        self._has_started = self._draining = False
        self._spawn_at = self._checked_at = 0.0
        self._short_since = math.inf

    @property
    def is_idle(self) -> bool:
        return self.feeder.is_empty and not any(runner.tasks for runner in self._runners)

    @property
    def is_empty(self) -> bool:
        return not self._runners and self.is_idle

    @property
    def is_ready(self) -> bool:
        """Whether a runner has imported the jobs, and is not on its way out. It may be busy."""
        able = (RunnerState.READY, RunnerState.RESERVED)
        return not self._draining and any(runner.state in able for runner in self._runners)

    @property
    def short_since(self) -> float:
        """Since when jobs that may run have had no runner, and none has come. Infinite if not."""
        return max(self._short_since, self.feeder.suspects.turn_began)

    def is_streaming(self) -> bool:
        """Whether runners have plenty to do, and wait for no answer and for no pipe."""
        asked, self._requests.was_asked = self._requests.was_asked, False
        asked |= any(runner.feed.unsent or runner.reports.is_busy for runner in self._runners)
        plenty = self._settings.threads + self.feeder.prefetch.plenty
        return not asked and any(len(runner.tasks) > plenty for runner in self._runners)

    def stop_jobs(self, claims: Collection[ClaimKey]) -> None:
        """Stop or hand back these claims' jobs: they were cancelled, or are no longer ours."""
        for runner in self._runners:
            for serial, task in list(runner.tasks.items()):
                if isinstance(task, Bundle):
                    self._stop_in_bundle(runner, serial, task, claims)
                elif ClaimKey.of(claims_of(task)[0]) in claims:
                    self.feeder.hand_back(runner.take_back())
                    if serial in runner.tasks:
                        runner.cancel(serial)
        self.feeder.withdraw(claims)

    def ask_to_prepare(self, number: int, request: bytes) -> None:
        able = (RunnerState.READY, RunnerState.RESERVED, RunnerState.RETIRING)
        if runners := [runner for runner in self._runners if runner.state in able]:
            least_busy = min(runners, key=lambda runner: len(runner.tasks))
            least_busy.control.send((messages.PREPARE, number, request))
        else:
            self._on_prepared(number, None)

    def renew_runners(self) -> None:
        """Replace each runner. Its running jobs finish where they are."""
        self._spawn_at = 0
        for runner in self._runners:
            self._retire(runner)

    def drain(self) -> None:
        """Start no more jobs, and let the runners exit."""
        self._draining = True
        self.renew_runners()

    def abandon(self) -> None:
        """Kill the runners, and hand back their jobs."""
        self._draining = True
        for runner in list(self._runners):
            runner.state = RunnerState.KILLING
            self._remove(runner)
        self.feeder.distribute(float("inf"), draining=True)

    def turn(self) -> float:
        """Do what is due, and return the seconds until something next may be."""
        now = time.monotonic()
        thorough = now - self._checked_at >= _CHECK_SECONDS
        self._checked_at = now if thorough else self._checked_at
        for runner in list(self._runners):
            self._watch(runner, now, thorough)
        self._resize(now)
        self.feeder.distribute(now, draining=self._draining)
        if thorough:
            self._short_since = min(self._short_since, now) if self._is_short() else math.inf
        for runner in self._runners:
            for outbox in (runner.feed, runner.control):
                self._reactor.keep_flushing(outbox)
        deadlines = [
            at - now for each in self._runners for at, _ in each.deadlines.values() if at > now
        ]
        quiet = self.is_idle and not any(runner.is_leaving for runner in self._runners)
        deadlines += [each.due - now for each in self.feeder.lobby.waiting if each.due > now]
        return min([0.5 if quiet else _CHECK_SECONDS, *deadlines])

    def _stop_in_bundle(
        self, runner: RunnerProcess, serial: int, bundle: Bundle, keys: Collection[ClaimKey]
    ) -> None:
        """A task that has started goes on for as long as any of its jobs is wanted."""
        named = {claim for claim in bundle.claims + bundle.rest if ClaimKey.of(claim) in keys}
        if named - bundle.stopped:
            bundle.stopped |= named
            self.feeder.hand_back(runner.take_back())
            if serial in runner.tasks and bundle.stopped.issuperset(bundle.claims):
                runner.cancel(serial)

    def _is_short(self) -> bool:
        suspects, capacity = self.feeder.suspects, self._capacity
        if self._draining or suspects.need_the_worker:
            return False
        # Suspects that lack a place do not count: a restart would only begin the others again.
        return capacity.is_short() or bool(suspects.threads_wanted() and capacity.free())

    def _resize(self, now: float) -> None:
        capacity, feeder = self._capacity, self.feeder
        wanted = int(feeder.has_crashes) if self._draining else feeder.runners_wanted(now)
        serving = capacity.serving()
        if len(serving) > max(wanted, capacity.processes):  # Suspects have left a runner over.
            self._retire(min(reversed(serving), key=lambda runner: len(runner.tasks)))
        for _ in range(wanted - len(serving)):
            if len(self._runners) >= capacity.most_runners:
                self._make_a_place(now)
                return
            if now >= self._spawn_at:
                self._spawn()

    def _make_a_place(self, now: float) -> None:
        """Kill the runner that retired last, so that the jobs in the earlier ones get to end."""
        if any(runner.kill_at for runner in self._runners):
            return
        retiring = [runner for runner in self._runners if runner.state is RunnerState.RETIRING]
        last = max(retiring, key=lambda runner: runner.retired_at, default=None)
        if last and now - last.retired_at > self._settings.neighbour_grace:
            text = "Runner %d is killed and its jobs handed back: a worker has at most %d runners."
            log.warning(text, last.process.pid, self._capacity.most_runners)
            last.kill_soon()

    def _spawn(self) -> None:
        try:
            runner = RunnerProcess(self._startup, self._launch)
        except NotYet:
            self._spawn_at = time.monotonic() + _CHECK_SECONDS
            return
        except OSError as error:  # The host is out of memory, processes, files or disk.
            self._failed_to_start(f"A runner could not be created: {error}.")
            return
        self._runners.append(runner)
        self._reactor.watch(runner.reports.fd, functools.partial(self._read, runner))

    def _watch(self, runner: RunnerProcess, now: float, thorough: bool) -> None:
        # A job's forked child can keep the pipe open, so its end is not the only sign of death.
        if (runner.kill_at and runner.kill_at <= now) or (
            thorough and runner.process.poll() is not None
        ):
            self._remove(runner)
            return
        runner.stop_overdue(now)
        if runner.state is RunnerState.STARTING and now - runner.active_at > _SLOW_START_SECONDS:
            runner.active_at = now
            log.warning("Runner %d is still importing the jobs.", runner.process.pid)
        if self._has_too_many(runner, now):
            self.feeder.prefetch.stall()
            self.feeder.hand_back(runner.take_back())
        if runner.kill_at:
            return
        if runner.looking_ahead and now - runner.looking_ahead.since > _LOOK_AHEAD_PATIENCE:
            runner.kill_soon()
            return
        if stuck := runner.stuck(now):
            self._retire(runner)
            runner.stuck_since = runner.stuck_since or now
            if (
                stuck >= runner.tasks.keys()
                or now - runner.stuck_since > self._settings.neighbour_grace
            ):
                runner.kill_soon()
            return
        runner.stuck_since = None
        if runner.state is RunnerState.RESERVED and not (runner.tasks or runner.promised):
            runner.state = RunnerState.READY
        if self._draining and not self.feeder.has_crashes:
            self._retire(runner)
        elif thorough and self._is_blocked(runner, now):
            log.warning("Runner %d is replaced, because it starts no jobs.", runner.process.pid)
            self._retire(runner)
        elif self._has_had_its_jobs(runner):
            # Unlike damage, this can wait, and is no reason to end another runner's jobs.
            runner.is_kept_on = bool(runner.tasks) and not self._capacity.places()
            if not runner.is_kept_on:
                runner.state, runner.retired_at = RunnerState.RETIRING, now
        if runner.state is RunnerState.RETIRING and not runner.tasks:
            runner.dismiss(_EXIT_PATIENCE)

    def _has_too_many(self, runner: RunnerProcess, now: float) -> bool:
        """Whether the jobs fed ahead would wait too long, or add to results that have piled up."""
        waiting = len(runner.tasks) - self._settings.threads
        if waiting == 1 and runner.ending_bundle(now):
            return self._engine.is_full
        return waiting > 0 and (
            runner.is_stalled(now)
            or self.feeder.prefetch.is_too_many(waiting)
            or self._engine.is_full
        )

    def _read(self, runner: RunnerProcess) -> None:
        try:
            self._receive(runner, runner.reports.read())
        except EOFError:
            self._remove(runner)

    def _receive(self, runner: RunnerProcess, received: list[Any]) -> None:
        runs, seconds = [], 0.0
        for message in received:
            if message[0] == messages.OUTCOME:
                task, outcome = runner.finish(message[1]), _as_outcome(message[2])
                if not isinstance(task, Claim):
                    runs.append((claims_of(task)[0], outcome))
                    continue
                runs.append((task, outcome))
                if outcome.started and outcome.finished:
                    seconds += outcome.finished - outcome.started
                if runner.shared_waits:
                    seconds -= runner.shared_waits.pop(message[1], 0)
            else:
                self._on_message(runner, *message)
        if runs:
            self._engine.settle(runs, more_soon=len(runner.tasks) >= self._settings.threads)
            self._after_tasks(runner, len(runs), seconds)

    def _on_outcomes(
        self, runner: RunnerProcess, serial: int, fields: list[Any], seconds: float
    ) -> None:
        bundle = runner.finish(serial)
        assert isinstance(bundle, Bundle)
        runner.shared_waits.pop(serial, None)
        self.feeder.on_bundle_ended(bundle, [it and _as_outcome(it) for it in fields], seconds)
        self._after_tasks(runner, 1, seconds)

    def _after_tasks(self, runner: RunnerProcess, count: int, seconds: float) -> None:
        self.feeder.prefetch.observe(count, seconds)
        runner.active_at = time.monotonic()
        runner.served += count
        most = self._settings.max_memory_mb
        if most and _megabytes(runner) > most:
            self._retire(runner)

    def _on_message(
        self, runner: RunnerProcess, kind: int, subject: Any = None, *details: Any
    ) -> None:
        if kind == messages.READY:
            self._has_started, self._short_since = True, math.inf
            if runner.state is RunnerState.STARTING:
                runner.state = RunnerState.READY
            self.feeder.lobby.rules = subject.bundles
            self._on_ready(subject)
        elif kind == messages.OUTCOMES:
            self._on_outcomes(runner, subject, *details)
        elif kind == messages.REFUSED:
            runner.dismiss(patience=0)
            self._failed_to_start(subject)
        elif kind == messages.RETIRE:
            log.info("Runner %d is replaced, because a job %s.", runner.process.pid, subject)
            self._retire(runner)
        elif kind == messages.PREPARED:
            self._on_prepared(subject, *details)
        else:
            self._requests.handle(runner, kind, subject, *details)

    def _is_blocked(self, runner: RunnerProcess, now: float) -> bool:
        """Whether it leaves a job beside a free thread, as when another job keeps the GIL."""
        has_threads = 0 < len(runner.tasks) <= self._settings.threads
        if runner.state is not RunnerState.READY or not has_threads:
            return False
        patience = max(self._settings.lease / 3, _LEAST_UNREAD_SECONDS)
        return runner.seconds_unread(now) > patience and self._capacity.places() > 0

    def _has_had_its_jobs(self, runner: RunnerProcess) -> bool:
        """Whether the last of its `max_jobs` has a thread. That job may take hours to end."""
        most, held = self._settings.max_jobs, len(runner.tasks)
        if not most or runner.state is not RunnerState.READY:
            return False
        return runner.served + held >= most and held <= self._settings.threads

    def _retire(self, runner: RunnerProcess) -> None:
        if runner.state is RunnerState.STARTING:
            runner.dismiss(patience=0)
        elif runner.state not in (RunnerState.EXITING, RunnerState.KILLING):
            runner.state = RunnerState.RETIRING
            runner.retired_at = min(runner.retired_at, time.monotonic())
            self.feeder.hand_back(runner.take_back())

    def _remove(self, runner: RunnerProcess) -> None:
        """End the runner's process group, and account for each job that it had."""
        runner.kill()
        self._runners.remove(runner)
        self._reactor.forget(runner.reports.fd, runner.feed.fd, runner.control.fd)
        try:
            self._receive(runner, runner.last_reports())
            self.feeder.hand_back(runner.take_back())
            if runner.looking_ahead and not self._draining:
                # Which job's code was at fault cannot be told, until it runs that code for itself.
                log.warning("A job's middleware() ended a runner, so locks are taken singly now.")
                self._startup = self._startup._replace(looks_ahead=False)
            for serial, task in runner.tasks.items():
                if isinstance(task, Crash):
                    self._engine.settle([task])  # Recording it may be what ended this runner.
                elif (outcome := outcome_after_death(runner, serial)).kind == "error":
                    self.feeder.add_crash(Crash(claims_of(task)[0], outcome))
                else:
                    self._engine.settle([(claim, outcome) for claim in claims_of(task)])
                if isinstance(task, Bundle):
                    self._engine.hand_back(task.rest)
            if runner.state is RunnerState.STARTING:
                self._failed_to_start(f"A runner {describe_exit(runner.process.returncode or 0)}.")
        finally:
            runner.close()

    def _failed_to_start(self, problem: str) -> None:
        if not self._has_started:
            raise ConfigError(problem)
        log.error("A new runner could not start, and will be tried again: %s", problem)
        self._spawn_at = time.monotonic() + 2


def _megabytes(runner: RunnerProcess) -> float:
    import psutil

    try:
        return float(psutil.Process(runner.process.pid).memory_info().rss / 2**20)
    except psutil.Error:
        return 0

"""The worker's own life: its start, its main loop and its shutdown."""

import contextlib
import functools
import gc
import logging
import math
import pickle
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from queuety_core import (
    CLAIM_BYTES,
    Chore,
    Claim,
    ClaimKey,
    ConfigError,
    DatabaseUnavailable,
    Outcome,
    State,
    one_line,
)
from queuety_engine import Engine, Loop
from queuety_worker import messages, signals
from queuety_worker.companion.defaults import apply_defaults
from queuety_worker.companion.watch import CompanionWatch
from queuety_worker.cpus import usable_cpus
from queuety_worker.delegation import Delegation
from queuety_worker.heap import keep_freed_memory
from queuety_worker.orphans import Orphans
from queuety_worker.pool.prefetch import MOST_AHEAD
from queuety_worker.pool.reactor import Reactor
from queuety_worker.pool.runner_pool import Pool
from queuety_worker.pool.runner_process import launch_afresh
from queuety_worker.pulse import Pulse, ready_pulse
from queuety_worker.remote_preparer import RemotePreparer
from queuety_worker.reporter import Reporter
from queuety_worker.served_queues import ServedQueues
from queuety_worker.services.capped_claims import CappedClaims
from queuety_worker.services.chores import Chores, chores_of
from queuety_worker.services.claimer import Claimed, Claimer
from queuety_worker.services.idle_watch import IdleWatch
from queuety_worker.services.notifier import Notifier
from queuety_worker.services.plugin_services import PluginServices
from queuety_worker.watchdog import Watchdog

if TYPE_CHECKING:
    from queuety_core import Queuety

log = logging.getLogger("queuety")

_LAST_WRITE_SECONDS = 5.0
_STREAM_PAUSE = 0.002
_QUEUE_SECONDS = 2.0
_ENDLESS_GRACE = 365 * 86400
_ALLOCATIONS_PER_COLLECTION = 50_000


class Worker:
    """Runs an app's jobs as its `[worker]` settings say, in processes that import its `imports`.

    With `burst`, it stops once no job of its queues is ready or running in it.
    """

    def __init__(self, app: "Queuety", *, burst: bool = False) -> None:
        if sys.platform == "win32":
            raise ConfigError("A worker needs Linux or macOS. On Windows, use process_next or WSL.")
        if not app.driver.shared:
            raise ConfigError(
                f"A worker's processes cannot share {app.driver.location}. Use process_next, or a "
                "URL such as sqlite:///jobs.db."
            )
        self._app = app
        self._burst = burst
        startup = messages.Startup(sys.path, pickle.dumps(app), log.getEffectiveLevel())
        startup = startup._replace(has_single_writer=app.driver.single_writer)
        self._companion: CompanionWatch | None = None
        if app.plugins.hook.queuety_companion(app=app):
            self._companion = CompanionWatch(startup, burst=burst)
            startup = startup._replace(defaults=self._companion.defaults)
            apply_defaults(app, startup.defaults)
        self._settings = settings = app.settings.worker
        self._processes = settings.processes or usable_cpus()
        self._received = 0
        self._settled_at = 0.0
        self._give_up_at = self._clogged_since = math.inf
        self._has_logged_start = False
        self._queues = ServedQueues(app, self._on_more_queues)
        self._is_listed = False
        self._ready_pulse = ready_pulse(app.driver.location)

        self._reactor = reactor = Reactor()
        self._engine = engine = Engine(app, self._stop_jobs, self._on_settled)
        engine.on_released = self._wake
        self._reporter = Reporter(app.plugins.hook.queuety_run_observer(app=app), app.is_kept)
        deliver = functools.partial(reactor.post, self._on_claimed)
        self._capped = capped = CappedClaims(engine.caps, self._processes * settings.threads)
        self._claimer = Claimer(engine, app.driver, settings, capped, deliver, self._on_timers)
        self._claimer.is_burst = burst
        self._idle_watch = IdleWatch(app.driver, engine.outage, self._queues, settings.lease)
        self._preparer = RemotePreparer(startup)
        self._pool = Pool(
            settings,
            self._processes,
            startup,
            self._companion.launch_runner if self._companion else launch_afresh,
            reactor,
            engine,
            self._on_runner_ready,
            self._preparer.replies.deliver,
        )
        with self._preparing_in_runners():
            chores = chores_of(app, engine)
            self._plugin_services = PluginServices(app, engine.outage, burst=burst)
        chores += [  # These come last, since the others may push to a queue that is new.
            Chore("find queues", _QUEUE_SECONDS, self._queues.ask_plugins),
            Chore("look for unserved queues", math.inf, self._warn_of_unserved),
        ]
        # A burst must not end before the chores have had their chance to push jobs.
        self._chores = Chores(chores, engine, self._on_caught_up)

    def run(self) -> None:
        """Work until stopped. On the main thread, SIGTERM and SIGINT call `stop`."""
        keep_freed_memory(CLAIM_BYTES // 2)
        app, pulse = self._app, Pulse(self._app.driver.location)
        services: list[Loop] = [*self._engine.loops, self._claimer, self._chores, self._idle_watch]
        on_signal = functools.partial(self._reactor.post, self._on_stop)
        with signals.on_shutdown(on_signal), _collecting_seldom(), self._preparing_in_runners():
            try:
                self._pool.turn()  # Runners start up while we reach the database.
                if app.settings.migrate:
                    app.driver.migrate()
                self._enlist()
                services.append(Notifier(app.driver.listen(), self._engine.outage, self._claimer))
                for risk in app.driver.risks():
                    log.warning("%s", risk)
                app.plugins.hook.queuety_worker_started(app=app)
                for service in services:
                    if service is not self._chores:
                        service.start()
                services += self._plugin_services  # These start once a runner is ready.
                self._preparer.pool_thread = threading.current_thread()
                self._preparer.ask_pool = functools.partial(
                    self._reactor.post, self._pool.ask_to_prepare
                )
                self._turn_until_stopped(pulse, Watchdog(services, self._settings.lease))
            finally:
                self._ready_pulse.stop()
                self._preparer.ask_pool = None
                self._close(services)
                if self._companion:
                    self._companion.close()
                pulse.stop()
                self._plugin_services.pulse.stop()
            app.plugins.hook.queuety_worker_stopped(app=app)
        if self._engine.held:
            raise DatabaseUnavailable(
                f"{self._engine.held} job(s) could not be settled. They run again after the lease."
            )

    def stop(self) -> None:
        """Let running jobs finish, within `shutdown_grace`. A second call hands them back now."""
        self._reactor.post(self._on_stop)

    def reload(self) -> None:
        """Replace the runners, to load changed code. Running jobs finish in the old ones."""
        if self._companion:
            self._companion.reload()  # First, or new runners might be forked from the old code.
        self._reactor.post(self._pool.renew_runners)

    @contextlib.contextmanager
    def _preparing_in_runners(self) -> Iterator[None]:
        """A push by name would import the jobs, and what they do on import would affect us."""
        self._app.part(Delegation).prepare = self._preparer.prepare
        try:
            yield
        finally:
            self._app.part(Delegation).prepare = None

    def _enlist(self) -> None:
        self._queues.ask_plugins()
        self._engine.describe(
            queues=self._queues.names,
            processes=self._processes,
            threads=self._settings.threads,
            version=messages.version(),
        )
        self._is_listed = True
        if self._burst:
            self._engine.rescue()  # It may not live until its first regular rescue.

    def _turn_until_stopped(self, pulse: Pulse, watchdog: Watchdog) -> None:
        pool, orphans = self._pool, Orphans()
        while time.monotonic() < self._give_up_at:
            watchdog.check()
            pulse.beat(watchdog.stuck)
            self._ready_pulse.beat_while(pool.is_ready and self._engine.may_claim)
            self._plugin_services.beat()
            timeout = min(pool.turn(), self._settings.lease / 10)
            orphans.reap()
            if self._give_up_at < math.inf:
                if pool.is_empty and self._engine.is_settled and self._claimer.join(0.05):
                    return
                timeout = min(timeout, 0.02)
            elif self._burst and self._is_exhausted():
                self._begin_stopping()
                continue
            self._allow_claims()
            if pool.is_streaming():
                time.sleep(_STREAM_PAUSE)  # Read outcomes by the hundred, not one by one.
            self._reactor.wait(timeout)

    def _allow_claims(self) -> None:
        """A worker that cannot renew leases, or store outcomes, leaves the jobs to others."""
        feeder, received = self._pool.feeder, self._received
        most = self._processes * (self._settings.threads + 3 * MOST_AHEAD)
        is_clogged = self._engine.held >= most or self._engine.is_full
        self._watch_for_idling(is_clogged)
        if not is_clogged and self._engine.may_claim:
            quotas = feeder.quotas()
            self._claimer.allow(received + feeder.wanted(), received + feeder.needed(), quotas)
        else:
            self._claimer.allow(received, received, {})

    def _watch_for_idling(self, is_clogged: bool) -> None:
        """Threads stand idle for want of a runner, or behind outcomes that cannot be stored."""
        pool = self._pool
        is_idle = is_clogged and pool.feeder.needed()
        self._clogged_since = min(self._clogged_since, time.monotonic()) if is_idle else math.inf
        held = {claim.queue for claim in pool.feeder.suspects.waiting}
        self._idle_watch.observe(min(pool.short_since, self._clogged_since), held)

    def _is_exhausted(self) -> bool:
        settled = self._chores.is_caught_up and self._engine.is_settled
        return settled and self._claimer.exhausted_at > self._settled_at

    def _close(self, services: list[Loop]) -> None:
        self._claimer.stop()
        self._pool.abandon()
        deadline = time.monotonic() + _LAST_WRITE_SECONDS
        while (
            not self._claimer.join(0.01) or not self._engine.is_settled
        ) and time.monotonic() < deadline:
            self._reactor.wait(0.01)
            self._pool.abandon()
        for service in services:
            service.stop()
        for service in services:
            service.join(max(deadline - time.monotonic(), 0.1))
        self._reactor.close()

    def _on_stop(self, signal: str | None = None) -> None:
        if self._give_up_at < math.inf:
            log.warning("Stopping now. Running jobs are handed back.")
            self._give_up_at = 0
        else:
            grace = self._settings.shutdown_grace
            allowed = "may finish" if grace >= _ENDLESS_GRACE else f"have {grace:g} s"
            log.info("Stopping. Running jobs %s; signal again to hand them back.", allowed)
            self._begin_stopping(signal)

    def _stop_unless_stopping(self) -> None:
        """Like `stop`, but it never counts as the second call."""
        self._reactor.post(lambda: self._begin_stopping() if self._give_up_at == math.inf else None)

    def _begin_stopping(self, signal: str | None = None) -> None:
        self._give_up_at = time.monotonic() + self._settings.shutdown_grace
        self._claimer.stop()
        for service in (self._chores, *self._plugin_services):
            service.stop()
        self._pool.drain()
        if self._companion:
            self._companion.stopping(signal)

    def _stop_jobs(self, claims: Collection[ClaimKey]) -> None:
        self._reactor.post(self._pool.stop_jobs, claims)

    def _on_timers(self, run: Callable[[], None]) -> None:
        self._chores.add_timers(run)  # Their handlers must not delay claims.

    def _on_claimed(self, claimed: Claimed) -> None:
        self._received += len(claimed.claims)
        self._pool.feeder.accept(claimed)
        if self._burst and not claimed.claims:
            self._pool.feeder.lobby.hurry()

    def _on_settled(self, runs: Sequence[tuple[Claim, Outcome]], states: dict[int, State]) -> None:
        """Called on the settler's thread."""
        self._settled_at = time.monotonic()
        self._claimer.on_settled([claim for claim, _ in runs])
        self._reporter.report(runs, states)

    def _on_caught_up(self) -> None:
        self._on_settled([], {})
        self._wake()

    def _wake(self) -> None:
        self._reactor.post(lambda: None)  # The main loop may be waiting for just this.

    def _on_runner_ready(self, ready: messages.Ready) -> None:
        self._queues.add(ready.queues)
        self._claimer.known_names, self._capped.bundled = ready.names, ready.bundles
        if self._has_logged_start:
            return
        self._has_logged_start = True
        settings, middleware = self._settings, [e.use for e in self._app.settings.middleware]
        log.info("Worker %s uses %s", self._engine.id, self._app.driver.location)
        log.info("Queues: %s", ", ".join(self._queues.names))
        log.info("Runners: %d, each with %d thread(s)", self._processes, settings.threads)
        log.info(
            "Jobs: %s",
            ", ".join(ready.listed) or 'none; list their modules under "imports"',
        )
        log.info("Middleware: %s", ", ".join(middleware) or "none in the config file")
        for warning in ready.warnings:
            log.warning("%s", one_line(warning))
        for service in (self._chores, *self._plugin_services):
            service.start()
        if self._companion:
            self._companion.ready(self._engine.id)

    def _on_more_queues(self, queues: list[str]) -> None:
        self._claimer.serve(queues)
        if self._is_listed:
            self._engine.describe(queues=queues)
        if self._has_logged_start:
            log.info("Queues: %s", ", ".join(queues))

    def _warn_of_unserved(self) -> float:
        for warning in self._queues.unserved():
            log.warning("%s", one_line(warning))
        return math.inf


@contextlib.contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Batches are thousands of short-lived tuples, which would set off collections all the time."""
    usual = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual)

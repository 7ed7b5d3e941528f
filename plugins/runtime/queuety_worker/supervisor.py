"""The worker's own life: its start, its main loop and its shutdown."""

import contextlib
import functools
import gc
import logging
import math
import os
import pickle
import secrets
import socket
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from queuety_core.base import signals
from queuety_core.base.arguments import one_line
from queuety_core.base.errors import ConfigError, DatabaseUnavailable
from queuety_core.model.extensions import Chore
from queuety_core.model.keys import is_internal_job
from queuety_core.model.records import State
from queuety_core.storage import groups
from queuety_worker import messages
from queuety_worker.cpus import usable_cpus
from queuety_worker.delegation import Delegation
from queuety_worker.pool.prefetch import MOST_AHEAD
from queuety_worker.pool.reactor import Reactor
from queuety_worker.pool.runner_pool import Pool
from queuety_worker.pulse import Pulse
from queuety_worker.remote_preparer import RemotePreparer
from queuety_worker.reporter import Reporter
from queuety_worker.served_queues import ServedQueues
from queuety_worker.services.batch import Runs
from queuety_worker.services.capped_claims import CappedClaims
from queuety_worker.services.chores import Chores, chores_of
from queuety_worker.services.claimer import Claimed, Claimer
from queuety_worker.services.heartbeat import Heartbeat
from queuety_worker.services.held_claims import HeldClaims
from queuety_worker.services.notifier import Notifier
from queuety_worker.services.plugin_services import PluginServices
from queuety_worker.services.service import Outage, Service
from queuety_worker.services.settler import Settler
from queuety_worker.watchdog import Watchdog

if TYPE_CHECKING:
    from queuety_core.app.queuety import Queuety

log = logging.getLogger("queuety")

_LAST_WRITE_SECONDS = 5.0
_STREAM_PAUSE = 0.002
_QUEUE_SECONDS = 2.0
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
        self._settings = settings = app.settings.worker
        self._processes = settings.processes or usable_cpus()
        self._id = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"
        self._held = HeldClaims()
        self._received = 0
        self._settled_at = 0.0
        self._give_up_at = math.inf
        self._has_logged_start = False
        self._queues = ServedQueues(app, self._on_more_queues)
        self._profile: dict[str, Any] = {}
        self._heartbeat: Heartbeat | None = None

        self._outage = outage = Outage()
        self._reactor = reactor = Reactor()
        self._reporter = Reporter(app.plugins.hook.queuety_run_observer(app=app))
        self._settler = Settler(app._database, outage, settings.lease, self._on_settled)
        deliver = functools.partial(reactor.post, self._on_claimed)
        self._caps = groups.caps_in(app.settings)
        capped = CappedClaims(self._caps, self._processes * settings.threads)
        self._claimer = Claimer(
            app._database, settings, outage, self._id, self._held, deliver, capped
        )
        self._claimer.is_burst = burst
        startup = messages.Startup(sys.path, pickle.dumps(app), log.getEffectiveLevel())
        startup = startup._replace(has_single_writer=app.driver.single_writer)
        self._preparer = RemotePreparer(startup)
        self._pool = Pool(
            settings,
            self._processes,
            startup,
            reactor,
            self._settler,
            self._on_runner_ready,
            self._preparer.replies.deliver,
        )
        with self._preparing_in_runners():
            chores = chores_of(app)
            self._plugin_services = PluginServices(app, outage, burst=burst)
        chores += [  # These come last, since the others may push to a queue that is new.
            Chore("find queues", _QUEUE_SECONDS, self._queues.ask_plugins),
            Chore("look for unserved queues", math.inf, self._warn_of_unserved),
        ]
        # A burst must not end before the chores have had their chance to push jobs.
        self._chores = Chores(
            chores, app._database.timers, outage, lambda: self._on_settled([], {})
        )

    def run(self) -> None:
        """Work until stopped. On the main thread, SIGTERM and SIGINT call `stop`."""
        app, pulse = self._app, Pulse(self._app.driver.location)
        timers = app._database.timers
        services: list[Service] = [self._settler, self._claimer, self._chores]
        with signals.on_shutdown(self.stop), _collecting_seldom(), self._preparing_in_runners():
            try:
                timers.on_due = self._chores.add_timers
                self._pool.turn()  # Runners start up while we reach the database.
                if app.settings.migrate:
                    app.driver.migrate()
                heartbeat = self._start_heartbeat()
                services += [heartbeat, Notifier(app.driver.listen(), self._outage, self._claimer)]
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
                self._turn_until_stopped(pulse, heartbeat, Watchdog(services, self._settings.lease))
            finally:
                self._preparer.ask_pool, timers.on_due = None, timers.fire
                self._close(services)
                pulse.stop()
                self._plugin_services.pulse.stop()
            app.plugins.hook.queuety_worker_stopped(app=app)
        if self._held:
            raise DatabaseUnavailable(
                f"{len(self._held)} job(s) could not be settled. They run again after the lease."
            )

    def stop(self) -> None:
        """Let running jobs finish, within `shutdown_grace`. A second call hands them back now."""
        self._reactor.post(self._on_stop)

    def reload(self) -> None:
        """Replace the runners, each once its running jobs have ended, to load changed code."""
        self._reactor.post(self._pool.renew_runners)

    @contextlib.contextmanager
    def _preparing_in_runners(self) -> Iterator[None]:
        """A push by name would import the jobs, and what they do on import would affect us."""
        self._app.part(Delegation).prepare = self._preparer.prepare
        try:
            yield
        finally:
            self._app.part(Delegation).prepare = None

    def _start_heartbeat(self) -> Heartbeat:
        now = self._app.driver.now()
        self._queues.ask_plugins()
        self._profile |= {
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "queues": self._queues.names,
            "processes": self._processes,
            "threads": self._settings.threads,
            "started_at": now,
            "version": messages.version(),
            **groups.for_heartbeat(self._caps),
        }
        stop_jobs = functools.partial(self._reactor.post, self._pool.stop_jobs)
        self._heartbeat = heartbeat = Heartbeat(
            self._app._database,
            self._settings,
            self._outage,
            self._id,
            self._profile,
            self._held.keys,
            stop_jobs,
        )
        heartbeat.beat()
        if self._burst:
            heartbeat.rescue(now)  # It may not live until its first regular rescue.
        return heartbeat

    def _turn_until_stopped(self, pulse: Pulse, heartbeat: Heartbeat, watchdog: Watchdog) -> None:
        pool = self._pool
        while time.monotonic() < self._give_up_at:
            watchdog.check()
            pulse.beat(watchdog.stuck)
            self._plugin_services.beat()
            timeout = min(pool.turn(), self._settings.lease / 10)
            if self._give_up_at < math.inf:
                if pool.is_empty and self._is_settled() and self._claimer.join(0.05):
                    return
                timeout = min(timeout, 0.02)
            elif self._burst and self._is_exhausted():
                self._begin_stopping()
                continue
            self._allow_claims(heartbeat)
            if pool.is_streaming():
                time.sleep(_STREAM_PAUSE)  # Read outcomes by the hundred, not one by one.
            self._reactor.wait(timeout)

    def _allow_claims(self, heartbeat: Heartbeat) -> None:
        """A worker that cannot renew leases, or store outcomes, leaves the jobs to others."""
        feeder, received = self._pool.feeder, self._received
        most = self._processes * (self._settings.threads + 3 * MOST_AHEAD)
        if len(self._held) < most and heartbeat.is_renewing and not self._settler.is_behind:
            self._claimer.allow(received + feeder.wanted(), received + feeder.needed())
        else:
            self._claimer.allow(received, received)

    def _is_settled(self) -> bool:
        return len(self._held) <= self._settler.unwritable

    def _is_exhausted(self) -> bool:
        settled = self._chores.is_caught_up and self._is_settled()
        return settled and self._claimer.exhausted_at > self._settled_at

    def _close(self, services: list[Service]) -> None:
        self._claimer.stop()
        self._pool.abandon()
        deadline = time.monotonic() + _LAST_WRITE_SECONDS
        while (
            not self._claimer.join(0.01) or not self._is_settled()
        ) and time.monotonic() < deadline:
            self._reactor.wait(0.01)
            self._pool.abandon()
        for service in services:
            service.stop()
        for service in services:
            service.join(max(deadline - time.monotonic(), 0.1))
        self._reactor.close()

    def _on_stop(self) -> None:
        if self._give_up_at < math.inf:
            log.warning("Stopping now. Running jobs are handed back.")
            self._give_up_at = 0
        else:
            grace = self._settings.shutdown_grace
            log.info("Stopping. Running jobs have %g s; signal again to hand them back.", grace)
            self._begin_stopping()

    def _stop_unless_stopping(self) -> None:
        """Like `stop`, but it never counts as the second call."""
        self._reactor.post(lambda: self._begin_stopping() if self._give_up_at == math.inf else None)

    def _begin_stopping(self) -> None:
        self._give_up_at = time.monotonic() + self._settings.shutdown_grace
        self._claimer.stop()
        for service in (self._chores, *self._plugin_services):
            service.stop()
        self._pool.drain()

    def _on_claimed(self, claimed: Claimed) -> None:
        self._received += len(claimed.claims)
        self._pool.feeder.accept(claimed)

    def _on_settled(self, runs: Runs, states: dict[int, State]) -> None:
        """Called on the settler's thread."""
        self._settled_at = time.monotonic()
        self._claimer.on_settled(claim for claim, _ in runs)
        self._reporter.report(runs, states)
        self._held.remove([claim for claim, _ in runs])
        self._reactor.post(lambda: None)  # The main loop may be waiting for just this.

    def _on_runner_ready(self, ready: messages.Ready) -> None:
        self._queues.add(ready.queues)
        self._claimer.known_names = ready.names
        if self._has_logged_start:
            return
        self._has_logged_start = True
        settings, middleware = self._settings, [e.use for e in self._app.settings.middleware]
        log.info("Worker %s uses %s", self._id, self._app.driver.location)
        log.info("Queues: %s", ", ".join(self._queues.names))
        log.info("Runners: %d, each with %d thread(s)", self._processes, settings.threads)
        log.info(
            "Jobs: %s",
            ", ".join(name for name in ready.names if not is_internal_job(name))
            or 'none; list their modules under "imports"',
        )
        log.info("Middleware: %s", ", ".join(middleware) or "none in the config file")
        for warning in ready.warnings:
            log.warning("%s", one_line(warning))
        for service in (self._chores, *self._plugin_services):
            service.start()

    def _on_more_queues(self, queues: list[str]) -> None:
        self._claimer.serve(queues)
        self._profile["queues"] = queues
        if self._heartbeat:
            self._heartbeat.tell()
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

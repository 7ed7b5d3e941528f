"""Sends Celery's worker signals: the worker's from its companion, and a child's from a runner."""

import contextlib
import logging
import os
from collections.abc import Generator, Iterable, Mapping
from typing import Any

import billiard
from celery import signals
from celery.worker import WorkController

from queuety_celery import bootsteps, django_fixup, nodes
from queuety_celery.jobs import register_tasks
from queuety_celery.loading import bind_time_limits, celery_app, imported_app
from queuety_celery.log_signals import set_up_logging
from queuety_celery.worker_defaults import is_prefork, worker_defaults
from queuety_core import Queuety, Service
from queuety_worker import Companion

_HEARTBEAT_SECONDS = 2.0


class Sender(WorkController):  # type: ignore[misc]
    """Celery's own worker object, built for the signals' receivers and never started."""

    is_queuetys = True

    class Blueprint(WorkController.Blueprint):  # type: ignore[misc]
        default_steps = frozenset(
            f"celery.worker.components:{name}" for name in ("Hub", "Pool", "Timer", "Consumer")
        )

    def __init__(self, celery: Any, hostname: str) -> None:
        """The rest waits for `set_up`, so that `celeryd_init` can change what tasks will read."""
        self.app, self.hostname = celery, hostname

    def set_up(self, options: dict[str, Any]) -> None:
        super().__init__(app=self.app, hostname=self.hostname, **options)

    def setup_queues(self, include: Any, exclude: Any = None) -> None:
        """Queues of our own jobs may be among them, and Celery might refuse to create those."""
        queues = self.app.amqp.queues
        known = [name for name in include or () if queues.create_missing or name in queues]
        super().setup_queues(known)

    def on_init_blueprint(self) -> None:
        set_up_logging(self.app)


class _Inheritance:
    """Tells a runner whether it is a copy of the companion."""

    def __init__(self, app: Queuety) -> None:
        self.is_set_up = False


class CeleryCompanion(Companion):
    def __init__(self, app: Queuety) -> None:
        self._app, self._celery = app, imported_app(app)
        self._sender = Sender(self._celery, nodes.node_name(app))
        self._node: nodes.OwnNode | None = None
        self._steps = contextlib.ExitStack()

    def prepare(self) -> None:
        sender, conf = self._sender, self._celery.conf
        options = self._options()
        signals.celeryd_init.send(sender.hostname, instance=sender, conf=conf, options=options)

    def start(self) -> None:
        sender = self._sender
        sender.set_up(self._options())
        signals.celeryd_after_setup.send(sender.hostname, instance=sender, conf=self._celery.conf)
        bind_time_limits(self._celery)
        register_tasks(self._app)  # Receivers may have added some.
        django_fixup.adapt(self._app, self._celery)
        # Each runner would make these for its first task, which takes longer than its start.
        _ = self._celery.backend, self._app.channels, self._app.build("celery.accumulate", {})
        self._app.part(_Inheritance).is_set_up = True

    def forks_runners(self) -> bool:
        """An application whose pool never forked may not survive it, so that needs a reason."""
        conf = self._celery.conf
        if conf.get("worker_pool_start_method") == "spawn":
            return False
        pool_forks = is_prefork(conf) and billiard.get_start_method() == "fork"
        return pool_forks or _has_early_receivers(self._sender)

    def defaults(self) -> Mapping[str, Any]:
        return worker_defaults(self._celery)

    def ready(self, worker_id: str) -> None:
        self._node = nodes.OwnNode(self._app, self._celery, worker_id)
        bootsteps.start(self._sender, self._steps)
        signals.worker_ready.send(sender=self._sender.consumer)

    def services(self) -> Iterable[Service]:
        if self._node:
            yield Service("celery node", self._node.keep_published)
        if signals.heartbeat_sent.has_listeners():
            yield Service("celery heartbeat", self._send_heartbeats)
        if self._app.settings.section("celery").beat:
            from queuety_celery.beat import run_beat

            yield Service("celery beat", lambda: run_beat(self._app, self._celery))

    def stopping(self, signal: str | None) -> None:
        name = self._sender.hostname
        signals.worker_shutting_down.send(sender=name, sig=signal, how="Warm", exitcode=0)

    def stopped(self) -> None:
        self._steps.close()
        self._celery.loader.shutdown_worker()
        signals.worker_shutdown.send(sender=self._sender)

    def _options(self) -> dict[str, Any]:
        given = self._app.settings.worker
        return {
            "queues": None if given.finds_queues else given.queues,
            "concurrency": given.processes and given.processes * given.threads,
            "loglevel": logging.getLogger().level,
            "logfile": None,
            "pool_cls": "prefork",
            "use_eventloop": False,
        }

    def _send_heartbeats(self) -> Generator[float, None, None]:
        while True:
            signals.heartbeat_sent.send(sender=self._sender.consumer)
            yield _HEARTBEAT_SECONDS


def start_runner(app: Queuety) -> None:
    celery = celery_app(app)
    if not app.part(_Inheritance).is_set_up:
        set_up_logging(celery)
        django_fixup.adapt(app, celery)
    celery.loader.init_worker_process()
    signals.worker_process_init.send(sender=nodes.node_name(app))


def stop_runner(app: Queuety) -> None:
    signals.worker_process_shutdown.send(sender=nodes.node_name(app), pid=os.getpid(), exitcode=0)


def _has_early_receivers(sender: Sender) -> bool:
    """Whether the application listens to a signal whose work its tasks may count on."""
    receivers = [
        *signals.celeryd_init._live_receivers(sender.hostname),
        *signals.worker_init._live_receivers(sender),
        *signals.celeryd_after_setup._live_receivers(sender.hostname),
    ]
    return any(not str(it.__module__).startswith(("celery.", "queuety_")) for it in receivers)

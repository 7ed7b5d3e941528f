"""Sends Celery's worker signals: the worker's from its companion, and a child's from a runner."""

import logging
import os
from collections.abc import Generator, Iterable, Mapping
from typing import Any

from celery import signals
from celery.worker import WorkController

from queuety_celery import nodes
from queuety_celery.loading import celery_app
from queuety_celery.log_signals import set_up_logging
from queuety_celery.worker_defaults import worker_defaults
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

    def on_before_init(self, **options: Any) -> None:
        conf = self.app.conf
        signals.celeryd_init.send(sender=self.hostname, instance=self, conf=conf, options=options)

    def setup_queues(self, include: Any, exclude: Any = None) -> None:
        """Queues of our own jobs may be among them, and Celery might refuse to create those."""
        queues = self.app.amqp.queues
        known = [name for name in include or () if queues.create_missing or name in queues]
        super().setup_queues(known)

    def on_init_blueprint(self) -> None:
        set_up_logging(self.app)


class CeleryCompanion(Companion):
    def __init__(self, app: Queuety) -> None:
        self._app, self._celery = app, celery_app(app)
        self._node: nodes.OwnNode | None = None

    def start(self) -> None:
        given = self._app.settings.worker
        self._sender = sender = Sender(
            app=self._celery,
            hostname=nodes.node_name(self._app),
            queues=None if given.finds_queues else given.queues,
            concurrency=given.processes and given.processes * given.threads,
            loglevel=logging.getLogger().level,
            logfile=None,
            pool_cls="prefork",
            use_eventloop=False,
        )
        signals.celeryd_after_setup.send(
            sender=sender.hostname, instance=sender, conf=self._celery.conf
        )

    def defaults(self) -> Mapping[str, Any]:
        return worker_defaults(self._celery)

    def ready(self, worker_id: str) -> None:
        self._node = nodes.OwnNode(self._app, self._celery, worker_id)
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
        self._celery.loader.shutdown_worker()
        signals.worker_shutdown.send(sender=self._sender)

    def _send_heartbeats(self) -> Generator[float, None, None]:
        while True:
            signals.heartbeat_sent.send(sender=self._sender.consumer)
            yield _HEARTBEAT_SECONDS


def start_runner(app: Queuety) -> None:
    celery = celery_app(app)
    set_up_logging(celery)
    celery.loader.init_worker_process()
    signals.worker_process_init.send(sender=nodes.node_name(app))
    if app.settings.source is None:
        _recycle_as_celery_does(celery)


def stop_runner(app: Queuety) -> None:
    signals.worker_process_shutdown.send(sender=nodes.node_name(app), pid=os.getpid(), exitcode=0)


def _recycle_as_celery_does(celery: Any) -> None:
    """In a Django project without our Django app, nothing else would close a broken connection."""
    from celery.fixups.django import DjangoFixup

    for fixup in celery._fixups:
        if isinstance(fixup, DjangoFixup):
            fixup.worker_fixup.install()

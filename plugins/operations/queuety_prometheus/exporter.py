"""A worker's metrics port."""

import errno
import logging
from wsgiref.simple_server import WSGIServer

from prometheus_client import CollectorRegistry, start_http_server

from queuety_core import ConfigError, Queuety, one_line
from queuety_prometheus.queues import QueueMetrics
from queuety_prometheus.runs import RunMetrics
from queuety_prometheus.settings import PrometheusSettings

log = logging.getLogger("queuety.prometheus")


class Exporter:
    """Serves one worker's metrics over HTTP, from a thread."""

    def __init__(self, settings: PrometheusSettings) -> None:
        self._settings = settings
        self._registry = CollectorRegistry()
        self._server: WSGIServer | None = None
        self._waiting = False
        self.runs = RunMetrics(self._registry)

    def start(self, app: Queuety) -> None:
        """Listen, or wait for the port: in a rolling deploy, the old worker still has it."""
        if self._settings.queue_metrics:
            self._registry.register(QueueMetrics(app))
        self._listen()
        if self._waiting:
            log.warning(
                "Port %d is in use, so metrics wait until it is free. To run several workers on "
                "one host, give each its own QUEUETY_PROMETHEUS__PORT.",
                self._settings.port,
            )

    def try_again(self) -> None:
        if self._waiting:
            self._listen()

    def stop(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def _listen(self) -> None:
        host, port = self._settings.host, self._settings.port or 0
        try:
            self._server, _ = start_http_server(port, host, self._registry)
        except (OSError, UnicodeError) as error:
            self._waiting = getattr(error, "errno", None) == errno.EADDRINUSE
            if not self._waiting:
                raise ConfigError(
                    f'[prometheus] cannot listen on "{one_line(host)}", port {port}: '
                    f"{getattr(error, 'strerror', 'it is no host name')}. "
                    "Give another host or port."
                ) from None
        else:
            self._waiting = False
            address = f"[{host}]" if ":" in host else host
            log.info("Metrics: http://%s:%d/metrics", address, self._server.server_port)

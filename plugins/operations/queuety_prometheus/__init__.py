"""Prometheus metrics, switched on under `[prometheus]`. They need the extra `prometheus`."""

import importlib.util
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from queuety_core import Chore, ConfigError, Queuety, RunReport, hookimpl

if TYPE_CHECKING:
    from queuety_prometheus.exporter import Exporter

__all__: list[str] = []

_exporters: "weakref.WeakKeyDictionary[Queuety, Exporter]" = weakref.WeakKeyDictionary()


def _need_extra() -> None:
    if importlib.util.find_spec("prometheus_client") is None:
        raise ConfigError(
            '[prometheus] needs prometheus-client. Install Queuety with its "prometheus" extra, '
            "or run: pip install prometheus-client"
        )


def _exporter_of(app: Queuety) -> "Exporter | None":
    settings = app.settings.section("prometheus")
    if settings.port is not None and app not in _exporters:
        _need_extra()
        from queuety_prometheus.exporter import Exporter

        _exporters[app] = Exporter(settings)
    return _exporters.get(app)


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_prometheus.settings import PrometheusSettings

    return {"prometheus": PrometheusSettings}


@hookimpl
def queuety_check(app: Queuety) -> None:
    # `dashboard` alone must not stop a worker: its host need not have the extra.
    if app.settings.section("prometheus").port is not None:
        _need_extra()


@hookimpl
def queuety_run_observer(app: Queuety) -> Callable[[Sequence[RunReport]], None] | None:
    return exporter.runs.observe if (exporter := _exporter_of(app)) else None


@hookimpl
def queuety_chores(app: Queuety) -> list[Chore]:
    exporter = _exporter_of(app)
    return [Chore("prometheus", 1, exporter.try_again)] if exporter else []


@hookimpl
def queuety_worker_started(app: Queuety) -> None:
    if exporter := _exporter_of(app):
        exporter.start(app)


@hookimpl
def queuety_worker_stopped(app: Queuety) -> None:
    if exporter := _exporters.pop(app, None):
        exporter.stop()


@hookimpl(optionalhook=True)
def queuety_dashboard_routes(app: Queuety) -> list[Any]:
    if not app.settings.section("prometheus").dashboard:
        return []
    _need_extra()
    from queuety_dashboard import Route, Text
    from queuety_prometheus.queues import MEDIA_TYPE, exposition

    return [Route("/metrics", lambda visit: Text(exposition(app), MEDIA_TYPE))]

"""Gauges that are read from the database at each scrape, and so agree wherever they are served."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from queuety_core import DatabaseError, Query, QueueInfo, Queuety, State

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class QueueMetrics(Collector):
    """Collects the gauges of every queue."""

    def __init__(self, app: Queuety) -> None:
        self._app = app

    def collect(self) -> Iterator[GaugeMetricFamily]:
        lost: dict[tuple[str, ...], int] = {}
        try:
            # Only a worker rescues a lost worker's jobs, and there may be none.
            lost = self._app.count(
                Query(statuses=["processing"], lease_by=self._app.now()), ["queue"]
            )
            queues = self._app.queues()
        except DatabaseError:
            queues = None  # No series is better than a false zero.
        yield GaugeMetricFamily(
            "queuety_database_up", "Whether the database answered.", float(queues is not None)
        )
        yield from _gauges(queues or [], lost)


def exposition(app: Queuety) -> bytes:
    registry = CollectorRegistry()
    registry.register(QueueMetrics(app))
    return generate_latest(registry)


def _gauges(queues: list[QueueInfo], lost: dict[tuple[str, ...], int]) -> list[GaugeMetricFamily]:
    def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"queuety_{name}", meaning, labels=["queue", *labels])

    jobs = gauge("jobs", "Stored jobs.", "state")
    depth = gauge("queue_depth", "Jobs that could start now.")
    wait = gauge("queue_oldest_wait_seconds", "The longest that any job has been ready.")
    workers = gauge("queue_workers", "Live workers that serve the queue.")
    paused = gauge("queue_paused", "Whether the queue is paused.")
    for queue in queues:
        for state in State:
            jobs.add_metric([queue.name, state.value], getattr(queue.stats, state))
        depth.add_metric([queue.name], queue.stats.ready + lost.get((queue.name,), 0))
        wait.add_metric([queue.name], queue.oldest_wait or 0)
        workers.add_metric([queue.name], queue.workers)
        paused.add_metric([queue.name], queue.paused)
    return [jobs, depth, wait, workers, paused]

"""What one worker has run. The supervisor counts, so a runner's death loses nothing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Histogram

from queuety_core import RunReport

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600)


class _Labels(NamedTuple):
    """The labels of the counter of runs."""

    queue: str
    name: str
    outcome: str
    state: str


class RunMetrics:
    """Counts and times a worker's settled runs."""

    def __init__(self, registry: CollectorRegistry) -> None:
        # Prometheus keeps the label `job` for the scraped target, hence `name`.
        self._runs = Counter(
            "queuety_runs",
            "Runs that this worker has settled, and the state each left its job in.",
            _Labels._fields,
            registry=registry,
        )
        self._durations = Histogram(
            "queuety_run_duration_seconds",
            "How long runs took, middleware included.",
            ["queue", "name"],
            buckets=_BUCKETS,
            registry=registry,
        )

    def observe(self, runs: Sequence[RunReport]) -> None:
        alike: dict[_Labels, list[float]] = defaultdict(list)
        for run in runs:
            alike[_Labels(run.queue, run.name, run.outcome, run.state.value)].append(run.seconds)
        for labels, lengths in alike.items():
            durations = self._durations.labels(labels.queue, labels.name)
            for seconds in filter(None, lengths):  # A job that never started was not timed.
                durations.observe(seconds)
            self._runs.labels(*labels).inc(len(lengths))

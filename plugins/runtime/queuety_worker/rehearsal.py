"""What `queuety check` tries of a worker's start."""

from queuety_core import Queuety
from queuety_core.jobs import registry
from queuety_core.running.pipeline import Pipeline
from queuety_worker.compatibility import import_jobs_for_worker
from queuety_worker.served_queues import ServedQueues


def rehearse(app: Queuety) -> tuple[list[str], list[str]]:
    """Raise what would stop a worker. Return the queues that it would serve, and warnings."""
    import_jobs_for_worker(app)
    Pipeline(app)  # Builds the configured middleware, which checks its arguments.
    served = ServedQueues(app)
    served.add(registry.queues())
    served.ask_plugins()
    return served.names, served.unserved_tables()

"""What `queuety check` tries of a worker's start."""

from queuety_core import Pipeline, Queuety
from queuety_worker.companion.defaults import apply_defaults, companions_of, defaults_of
from queuety_worker.gevent_guard import import_jobs_for_worker
from queuety_worker.served_queues import ServedQueues


def rehearse(app: Queuety) -> tuple[list[str], list[str]]:
    """Raise what would stop a worker. Return the queues that it would serve, and warnings."""
    import_jobs_for_worker(app)
    apply_defaults(app, defaults_of(companions_of(app)))
    pipeline = Pipeline(app)  # Builds the configured middleware, which checks its arguments.
    served = ServedQueues(app)
    served.add(pipeline.queues)
    served.ask_plugins()
    return served.names, served.unserved_tables()

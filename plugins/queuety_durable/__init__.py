"""Steps that are stored as they finish, and sleeps, signals and children that hold no worker.

Async jobs take `step`, `sleep`, `wait_for` and `child` from `queuety_durable.aio`.
"""

from queuety_durable.current_journal import is_replaying
from queuety_durable.errors import ChildFailed, SignalTimeout
from queuety_durable.hooks import (  # noqa: F401 - pluggy finds hooks on this module.
    queuety_chores,
    queuety_commands,
    queuety_dashboard_job_panel,
    queuety_dashboard_routes,
    queuety_jobs_deleted,
    queuety_jobs_ended,
    queuety_jobs_retried,
    queuety_timers,
    queuety_warnings,
)
from queuety_durable.reports import StepInfo, steps_of
from queuety_durable.signals import signal
from queuety_durable.step_context import idempotency_key
from queuety_durable.steps import child, sleep, step, wait_for

__all__ = [
    "ChildFailed",
    "SignalTimeout",
    "StepInfo",
    "child",
    "idempotency_key",
    "is_replaying",
    "signal",
    "sleep",
    "step",
    "steps_of",
    "wait_for",
]

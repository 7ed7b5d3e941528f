"""Steps that are stored as they finish, and sleeps, signals and children that hold no worker.

Async jobs take `step`, `sleep`, `wait_for` and `child` from `queuety_durable.aio`.
"""

from typing import TYPE_CHECKING

from queuety_core import hookimpl
from queuety_durable.hooks import (  # noqa: F401 - pluggy finds hooks on this module.
    queuety_commands,
    queuety_dashboard_job_panel,
    queuety_dashboard_routes,
    queuety_dashboard_side_effects,
    queuety_is_awaited,
    queuety_jobs_deleted,
    queuety_jobs_ended,
    queuety_jobs_kept,
    queuety_jobs_retried,
    queuety_timers,
)
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_durable.current_journal import is_replaying
    from queuety_durable.errors import ChildFailed, SignalTimeout
    from queuety_durable.reports import StepInfo, steps_of
    from queuety_durable.signals import signal
    from queuety_durable.step_context import idempotency_key
    from queuety_durable.steps import child, sleep, step, wait_for
    from queuety_durable.values import UnstoredValue

__all__ = [
    "ChildFailed",
    "SignalTimeout",
    "StepInfo",
    "UnstoredValue",
    "child",
    "idempotency_key",
    "is_replaying",
    "signal",
    "sleep",
    "step",
    "steps_of",
    "wait_for",
]


if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            ".current_journal": ["is_replaying"],
            ".errors": ["ChildFailed", "SignalTimeout"],
            ".reports": ["StepInfo", "steps_of"],
            ".signals": ["signal"],
            ".step_context": ["idempotency_key"],
            ".steps": ["child", "sleep", "step", "wait_for"],
            ".values": ["UnstoredValue"],
        },
    )


@hookimpl(optionalhook=True)
def queuety_waits() -> dict[str, str | None]:
    return {"signal": "Waiting for a signal", "child": "Waiting for a child to end", "sleep": None}


@hookimpl(optionalhook=True)
def queuety_is_replaying() -> bool:
    from queuety_durable.current_journal import is_replaying

    return is_replaying()

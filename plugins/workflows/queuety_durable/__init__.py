"""Steps that are stored as they finish, and sleeps, signals and children that hold no worker.

Async jobs take `step`, `sleep`, `wait_for` and `child` from `queuety_durable.aio`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from queuety_durable.hooks import (  # noqa: F401 - pluggy finds hooks on this module.
    queuety_chores,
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
    queuety_warnings,
)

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

_NAMES_BY_MODULE = {
    "current_journal": ("is_replaying",),
    "errors": ("ChildFailed", "SignalTimeout"),
    "reports": ("StepInfo", "steps_of"),
    "signals": ("signal",),
    "step_context": ("idempotency_key",),
    "steps": ("child", "sleep", "step", "wait_for"),
    "values": ("UnstoredValue",),
}

if not TYPE_CHECKING:
    # Every command loads this module, so each public name is imported when it is first asked for.
    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

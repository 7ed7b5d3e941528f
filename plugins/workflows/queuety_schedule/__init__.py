"""Pushes jobs on a timetable: the config file's `[[schedule]]` entries, and a program's own."""

import importlib
from typing import TYPE_CHECKING, Any

from queuety_schedule.hooks import (  # noqa: F401 - pluggy finds hooks on this module.
    queuety_check,
    queuety_chores,
    queuety_commands,
    queuety_dashboard_routes,
    queuety_jobs_deleted,
    queuety_queues,
    queuety_settings,
)

if TYPE_CHECKING:
    from queuety_schedule.actions import (
        pause_schedule,
        remove_schedule,
        resume_schedule,
        run_now,
        set_schedule,
    )
    from queuety_schedule.reports import ScheduleInfo, schedules

__all__ = [
    "ScheduleInfo",
    "pause_schedule",
    "remove_schedule",
    "resume_schedule",
    "run_now",
    "schedules",
    "set_schedule",
]

if not TYPE_CHECKING:
    # Every command loads this module, so each public name is imported when it is first asked for.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "reports" if name in ("ScheduleInfo", "schedules") else "actions"
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)

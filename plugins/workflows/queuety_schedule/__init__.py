"""Pushes jobs on a timetable: the config file's `[[schedule]]` entries, and a program's own."""

from typing import TYPE_CHECKING

from queuety_lazy import lazy_names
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
    __getattr__ = lazy_names(
        __name__,
        {
            ".actions": [
                "pause_schedule",
                "remove_schedule",
                "resume_schedule",
                "run_now",
                "set_schedule",
            ],
            ".reports": ["ScheduleInfo", "schedules"],
        },
    )

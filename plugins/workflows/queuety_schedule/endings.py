"""Keeps how a schedule's last run ended, once its job is gone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from queuety_core import Change, InvalidArgument, Transaction, as_name
from queuety_schedule.state import STATE, ScheduleState


def remember_endings(tx: Transaction, deleted: Sequence[Change]) -> None:
    """Note the state of each deleted job that was a schedule's last run."""
    runs = {job.id: job for job in deleted if _is_name(job.meta["schedule"])}
    names = {job.meta["schedule"] for job in runs.values()}
    cells = tx.get_many(STATE + name for name in names)
    for name in names:
        state = ScheduleState.read(cells, name)
        if last := runs.get(state.last_job or 0):
            replace(state, last_state=last.state).write(tx, name)


def _is_name(value: Any) -> bool:
    """Any push may use the key "schedule" in its `meta`, for a value of its own."""
    try:
        return bool(as_name(value, "name"))
    except InvalidArgument:
        return False

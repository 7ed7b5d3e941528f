"""Locks and rate limits, which hold across all workers."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import Channel, Chore, JobRow, Keeper, Queuety, Transaction, hookimpl
from queuety_lazy import lazy_names
from queuety_limits.keys import CHANNEL, LIMIT

if TYPE_CHECKING:
    from queuety_limits.reports import most_pressing

__all__ = ["most_pressing"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, {".reports": ["most_pressing"]})


@hookimpl
def queuety_provides() -> dict[str, str]:
    methods = ("hold", "spend", "adjust", "close_limit", "block")
    of_runs = {f"Run.{name}": f"queuety_limits.run_methods:{name}" for name in methods}
    return of_runs | {"Queuety.limits": "queuety_limits.reports:limits"}


@hookimpl
def queuety_channels(app: Queuety) -> dict[str, Channel]:
    from queuety_limits.channel import exchange, opening
    from queuety_limits.lock_order import LockOrder

    return {CHANNEL: Channel(exchange, functools.partial(opening, app.part(LockOrder)))}


@hookimpl
def queuety_keepers() -> dict[str, Callable[[Transaction], Keeper]]:
    from queuety_limits.keeper import Limits

    return {LIMIT: Limits}


@hookimpl
def queuety_chores(app: Queuety) -> list[Chore]:
    from queuety_limits.clock import ClockWatch

    return [Chore("limits", 5, ClockWatch(app).run)]


@hookimpl(optionalhook=True)
def queuety_overdue_jobs(app: Queuety) -> list[JobRow]:
    from queuety_limits.reports import overdue

    return overdue(app)


@hookimpl
def queuety_explain_wait(app: Queuety, row: JobRow) -> str | None:
    from queuety_limits.reports import explain

    return explain(app, row.wait_key) if row.wait_key and row.wait_key.startswith(LIMIT) else None


@hookimpl(optionalhook=True)
def queuety_waits() -> dict[str, str | None]:
    return {"limit": "Waiting for a rate limit or a lock"}

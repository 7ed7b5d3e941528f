"""Locks and rate limits, which hold across all workers."""

from queuety_core import hookimpl

__all__: list[str] = []


@hookimpl(optionalhook=True)
def queuety_dashboard_waits() -> dict[str, str | None]:
    return {"limit": "Waiting for a rate limit or a lock"}

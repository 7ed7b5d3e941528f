"""Hooks by which plugins explain their waiting jobs. Mark each `@hookimpl(optionalhook=True)`."""

# mypy: disable-error-code="empty-body"

from collections.abc import Iterable, Mapping

from queuety_core import JobRow, Queuety, hookspec


@hookspec
def queuety_waits() -> Mapping[str, str | None]:
    """Explain each word that the plugin gives as `waits_for`, which makes it a kind of pending job.

    None is for a wait that is only for a time. Such jobs count as scheduled.
    """


@hookspec
def queuety_overdue_jobs(app: Queuety) -> Iterable[JobRow]:
    """Give the waiting jobs that this plugin would wake now if a worker were alive.

    Each row's `available_at` says since when the job could have run.
    """

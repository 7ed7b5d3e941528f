"""Hooks by which other plugins add to the dashboard. Mark each `@hookimpl(optionalhook=True)`."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from queuety_core import hookspec

if TYPE_CHECKING:
    from queuety_core import Change, JobRecord, LimitInfo, Queuety
    from queuety_dashboard.contract import Page, Route


@hookspec
def queuety_dashboard_routes(app: Queuety) -> Iterable[Route]:
    """Add pages and actions. Asked once, when the dashboard is built."""


@hookspec
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> Page | None:
    """Give a fragment to show on this job's page, or None."""


@hookspec
def queuety_dashboard_limits(app: Queuety) -> Iterable[LimitInfo]:
    """Describe limits that `app.limits()` cannot see, such as open circuits."""


@hookspec
def queuety_dashboard_side_effects(
    app: Queuety, action: str, jobs: Iterable[Change]
) -> Iterable[str]:
    """Say what else would happen if these jobs were retried, cancelled or deleted.

    `action` is "retry", "cancel" or "delete". The operator must confirm the sentences given.
    """

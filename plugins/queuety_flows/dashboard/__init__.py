"""The pages that flows add to the dashboard, and the warnings that they add to its buttons."""

from collections.abc import Iterable

from queuety_core import Change, Queuety, hookimpl


@hookimpl(optionalhook=True)
def queuety_dashboard_side_effects(app: Queuety, action: str, jobs: Iterable[Change]) -> list[str]:
    from queuety_flows.dashboard.side_effects import of_action

    return of_action(app, action, jobs)

"""Flows: jobs that wait for one another, in chains, batches and graphs.

Every member is stored at dispatch, parked if it must wait. The transaction that ends a job also
updates its flow, wakes or cancels what waited, and pushes callbacks, so no crash falls in between.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from queuety_core import (
    Change,
    Chore,
    JobRecord,
    Queuety,
    Transaction,
    hookimpl,
)
from queuety_flows.meta_keys import PART
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    import click

    from queuety_dashboard import Page, Route
    from queuety_flows.definitions import Batch, Chain, Flow, Graph, Node
    from queuety_flows.earlier_results import results
    from queuety_flows.flow_actions import (
        FlowRecord,
        cancel_flow,
        flow_jobs,
        get_flow,
        list_flows,
        retry_flow,
        wait_flow,
    )
    from queuety_flows.owned_flow import OwnedFlow
    from queuety_flows.part_store import FlowNotFound
    from queuety_flows.precedence import first_waiting_for

__all__ = [
    "Batch",
    "Chain",
    "Flow",
    "FlowNotFound",
    "FlowRecord",
    "Graph",
    "Node",
    "OwnedFlow",
    "cancel_flow",
    "first_waiting_for",
    "flow_jobs",
    "get_flow",
    "list_flows",
    "results",
    "retry_flow",
    "wait_flow",
]


if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            ".definitions": ["Batch", "Chain", "Flow", "Graph", "Node"],
            ".earlier_results": ["results"],
            ".flow_actions": [
                "FlowRecord",
                "cancel_flow",
                "flow_jobs",
                "get_flow",
                "list_flows",
                "retry_flow",
                "wait_flow",
            ],
            ".owned_flow": ["OwnedFlow"],
            ".part_store": ["FlowNotFound"],
            ".precedence": ["first_waiting_for"],
        },
    )


@hookimpl
def queuety_jobs_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    if members := _members(jobs):
        from queuety_flows import job_updates

        job_updates.on_ended(tx, members)


@hookimpl
def queuety_jobs_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    if members := _members(jobs):
        from queuety_flows import job_updates

        job_updates.on_retried(tx, members)


@hookimpl
def queuety_is_awaited(meta: Mapping[str, Any]) -> bool | None:
    return PART in meta or None


@hookimpl
def queuety_jobs_kept(tx: Transaction, jobs: Sequence[Change]) -> list[int]:
    if not (members := _members(jobs)):
        return []
    from queuety_flows import pruning

    return pruning.kept(tx, members)


@hookimpl
def queuety_jobs_deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    if members := _members(jobs):
        from queuety_flows import pruning

        pruning.on_deleted(tx, members)


@hookimpl
def queuety_chores(app: Queuety) -> list[Chore]:
    from queuety_flows import pruning

    return [Chore("prune flows", 60, lambda: pruning.empty_trash(app))]


@hookimpl
def queuety_commands() -> list["click.Command"]:
    from queuety_flows.commands import flows

    return [flows]


@hookimpl(optionalhook=True)
def queuety_dashboard_routes(app: Queuety) -> list["Route"]:
    from queuety_flows.dashboard.pages import ROUTES

    return ROUTES


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> "Page | None":
    from queuety_flows.dashboard.pages import panel

    return panel(app, job)


@hookimpl(optionalhook=True)
def queuety_dashboard_side_effects(app: Queuety, action: str, jobs: Iterable[Change]) -> list[str]:
    from queuety_flows.dashboard.side_effects import of_action

    return of_action(app, action, jobs)


def _members(jobs: Sequence[Change]) -> list[Change]:
    """Pick the jobs that name a flow. For any other job, this check is the plugin's only cost."""
    return [job for job in jobs if PART in job.meta]


@hookimpl(optionalhook=True)
def queuety_waits() -> dict[str, str | None]:
    return {"flow": "Waiting for earlier jobs of a flow"}

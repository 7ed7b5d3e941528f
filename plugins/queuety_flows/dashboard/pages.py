"""The list of flows, one flow, its buttons, and the panel on a member's page."""

from collections.abc import Callable

from queuety_core import InvalidArgument, JobRecord, Queuety
from queuety_dashboard import Page, Redirect, Route, Visit
from queuety_flows.dashboard.drawing import PAGE, draw
from queuety_flows.flow_actions import cancel_flow, flow_jobs, list_flows, record_of, retry_flow
from queuety_flows.part_store import FlowNotFound, PartStore

_LISTED = 50
_MOST_JOBS = 200


def panel(app: Queuety, job: JobRecord) -> Page | None:
    store = PartStore.reading(app)
    if not (part := store.part_of(job.id, job.meta)):
        return None
    group, dependent = (
        store.parent(part),
        store.nearest_dependent(part) if part.kind == "job" else None,
    )
    context = {
        "flow": record_of(store.root(part.flow)),
        "part": part,
        "group": group,
        "awaits": dependent and dependent.awaits,
        "start": (part.number - group.first) // PAGE * PAGE if part.kind == "job" else 0,
    }
    return Page("queuety_flows:panel.html", context)


def _list(visit: Visit) -> Page:
    flows = list_flows(visit.app, limit=_LISTED + 1, before=visit.query.get("before") or None)
    older = flows[_LISTED - 1].id if len(flows) > _LISTED else None
    return Page("queuety_flows:list.html", {"flows": flows[:_LISTED], "older": older})


def _show(visit: Visit) -> Page:
    store = PartStore.reading(visit.app)
    root, number = store.root(visit.params["id"]), _number(visit, "part")
    if number >= root.parts or (group := store.part(root.flow, number)).job:
        raise FlowNotFound(f"Flow {root.flow} has no chain, batch or graph numbered {number}.")
    start = min(_number(visit, "start"), max(group.size - 1, 0))
    context = {
        "flow": record_of(root),
        "group": group,
        "drawing": draw(visit.app, store, group, start),
        "start": start,
        "page": PAGE,
    }
    return Page("queuety_flows:flow.html", context)


def _jobs(visit: Visit) -> Page:
    """This reads the whole flow, so it is a page of its own that does not refresh."""
    id, state = visit.params["id"], visit.query.get("state") or None
    jobs = flow_jobs(visit.app, id, state=state, limit=_MOST_JOBS + 1)
    context = {"id": id, "state": state, "jobs": jobs[:_MOST_JOBS], "more": len(jobs) > _MOST_JOBS}
    return Page("queuety_flows:jobs.html", context)


def _change(action: Callable[[Queuety, str], int], verb: str) -> Callable[[Visit], Redirect]:
    def handler(visit: Visit) -> Redirect:
        count = action(visit.app, visit.params["id"])
        notice = f"{verb} {count:,} job{'s' * (count != 1)}."
        return Redirect(f"/flows/{visit.params['id']}", notice)

    return handler


def _number(visit: Visit, name: str) -> int:
    text = visit.query.get(name) or "0"
    if not (text.isdecimal() and len(text) < 10):
        raise InvalidArgument(f"{name} must be a whole number of at most nine digits.")
    return int(text)


ROUTES = [
    Route("/flows", _list, nav="Flows"),
    Route("/flows/{id}", _show),
    Route("/flows/{id}/jobs", _jobs),
    Route("/flows/{id}/cancel", _change(cancel_flow, "Cancelled"), "POST"),
    Route("/flows/{id}/retry", _change(retry_flow, "Retried"), "POST"),
]

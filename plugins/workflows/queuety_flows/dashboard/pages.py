"""The list of flows, one flow, its buttons, and the panel on a member's page."""

import itertools

from queuety_core import InvalidArgument, JobRecord, Queuety
from queuety_dashboard import Page, Redirect, Route, Visit, counted
from queuety_flows.dashboard.drawing import PAGE, draw
from queuety_flows.dashboard.members import job_parts, stored_rows
from queuety_flows.dashboard.side_effects import of_retry
from queuety_flows.flow_actions import cancel_flow, get_flow, list_flows, record_of, retry_flow
from queuety_flows.part_store import FlowNotFound, PartStore
from queuety_flows.parts import Part

_LISTED = 50
_MOST_JOBS = 200
_FAILURES_SHOWN = 10
_MOST_SEARCHED = 10_000  # Parts read for failures at each refresh. A link leads to the others.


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
        "failures": _first_failures(store, root),
    }
    return Page("queuety_flows:flow.html", context)


def _first_failures(store: PartStore, root: Part) -> list[int]:
    failed = (part for part in job_parts(store, root, _MOST_SEARCHED) if part.state == "failed")
    return [part.job for part in itertools.islice(failed, min(root.failed, _FAILURES_SHOWN))]


def _jobs(visit: Visit) -> Page:
    """This reads the whole flow, so it is a page of its own that does not refresh."""
    id, state = visit.params["id"], visit.query.get("state") or None
    visit.app.jobs(ids=[], state=state)  # Refuses a mistyped state.
    store, start = PartStore.reading(visit.app), _number(visit, "start")
    rows = stored_rows(visit.app, [part.job for part in job_parts(store, store.root(id))])
    ids = [row.id for row in rows if state in (None, row.state)]
    context = {"id": id, "state": state, "ids": ids, "start": start, "page": _MOST_JOBS}
    return Page("queuety_flows:jobs.html", context)


def _cancel(visit: Visit) -> Redirect:
    """Count afterwards, since a running job is only asked to stop and may still succeed."""
    before = get_flow(visit.app, id := visit.params["id"])
    cancel_flow(visit.app, id)
    after = get_flow(visit.app, id)
    notice = f"Cancelled {counted(after.cancelled - before.cancelled)}."
    if after.remaining:
        notice += f" Asked {counted(after.remaining, 'running job')} to stop."
    return Redirect(f"/flows/{id}", notice)


def _retry(visit: Visit) -> Page | Redirect:
    store, id = PartStore.reading(visit.app), visit.params["id"]
    warnings = of_retry(store, job_parts(store, store.root(id)))
    if question := visit.confirm("Retry anyway", warnings):
        return question
    return Redirect(f"/flows/{id}", f"Retried {counted(retry_flow(visit.app, id))}.")


def _number(visit: Visit, name: str) -> int:
    text = visit.query.get(name) or "0"
    if not (text.isdecimal() and len(text) < 10):
        raise InvalidArgument(f"{name} must be a whole number of at most nine digits.")
    return int(text)


ROUTES = [
    Route("/flows", _list, nav="Flows"),
    Route("/flows/{id}", _show),
    Route("/flows/{id}/jobs", _jobs),
    Route("/flows/{id}/cancel", _cancel, "POST"),
    Route("/flows/{id}/retry", _retry, "POST"),
]

"""The list of flows, one flow, its buttons, and the panel on a member's page."""

import itertools
from collections.abc import Collection

from queuety_core import InvalidArgument, JobRecord, Queuety
from queuety_dashboard import Page, Redirect, Route, Visit, counted, side_effects
from queuety_flows.dashboard.drawing import PAGE, draw
from queuety_flows.dashboard.members import job_parts, stored_rows
from queuety_flows.flow_actions import cancel_and_count, list_flows, record_of, retry_flow
from queuety_flows.part_store import FlowNotFound, PartStore
from queuety_flows.parts import UNSUCCESSFUL, Part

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
        "parent": root.owner_job,
        "group": group,
        "drawing": draw(visit.app, store, group, start),
        "start": start,
        "page": PAGE,
        "failures": _first_failures(store, root),
    }
    return Page("queuety_flows:flow.html", context)


def _first_failures(store: PartStore, root: Part) -> list[int]:
    parts = job_parts(store, root, _MOST_SEARCHED, aside=True)
    failed = (part.job for part in parts if part.state == "failed" or part.failed_aside)
    return [*itertools.islice(failed, min(root.failed + root.other_failures, _FAILURES_SHOWN))]


def _jobs(visit: Visit) -> Page:
    """This reads the whole flow, so it is a page of its own that does not refresh."""
    id, state = visit.params["id"], visit.query.get("state") or None
    visit.app.jobs(ids=[], state=state)  # Refuses a mistyped state.
    store, start = PartStore.reading(visit.app), _number(visit, "start")
    counted_as = {part.job: part.state for part in job_parts(store, store.root(id), aside=True)}
    rows = stored_rows(visit.app, [*counted_as])
    ids = [row.id for row in rows if state in (row.state, counted_as[row.id]) or not state]
    context = {"id": id, "state": state, "ids": ids, "start": start, "page": _MOST_JOBS}
    return Page("queuety_flows:jobs.html", context)


def _cancel(visit: Visit) -> Page | Redirect:
    id = visit.params["id"]
    if question := visit.confirm("Cancel flow", _warnings(visit.app, id, "cancel", [None])):
        return question
    count, others = cancel_and_count(visit.app, id)
    return Redirect(f"/flows/{id}", f"Cancelled {counted(count)}.{others}")


def _retry(visit: Visit) -> Page | Redirect:
    id = visit.params["id"]
    if question := visit.confirm("Retry anyway", _warnings(visit.app, id, "retry", UNSUCCESSFUL)):
        return question
    return Redirect(f"/flows/{id}", f"Retried {counted(retry_flow(visit.app, id))}.")


def _warnings(app: Queuety, id: str, action: str, states: Collection[str | None]) -> list[str]:
    """Warn as for the same change to its jobs, which may have steps, children or a parent."""
    store = PartStore.reading(app)
    ids = [part.job for part in job_parts(store, store.root(id)) if part.state in states]
    return side_effects(app, action, [*stored_rows(app, ids)])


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

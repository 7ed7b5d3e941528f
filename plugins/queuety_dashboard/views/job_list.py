"""The list of jobs: filters, paging, and failures by their exception."""

from functools import partial

from queuety_core import InvalidArgument
from queuety_dashboard import inputs, matches
from queuety_dashboard.contract import Answer, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts, FailureGroup, job_count, total

_PAGE = 50


def routes(counts: Counts) -> list[Route]:
    return [Route("/jobs", partial(_list, counts), nav="Jobs")]


def _list(counts: Counts, visit: Visit) -> Answer:
    query, deadline = visit.query, counts.deadline()
    if wanted := query.get("id", "").strip().removeprefix("#"):
        return Redirect(f"/jobs/{inputs.whole_number(wanted, 'An id')}")
    chosen = inputs.filter_texts(query)
    before = inputs.whole_number(query["before"], "before") if query.get("before") else None
    try:
        wanted_jobs = matches.query_for(visit.app, inputs.filters(query))
        search = partial(matches.newest_ids, visit.app, wanted_jobs, _PAGE + 1, before)
        jobs, problem = counts.search(("list", before, *chosen.items()), search), ""
    except InvalidArgument as error:
        jobs, problem = [], str(error)
    # A group's link and its button take all of the group, so `error` and `since` hide the groups.
    grouped = chosen.get("state") == "failed" and chosen.keys().isdisjoint(["error", "since"])
    groups = counts.failures_by(deadline) if grouped else []
    queues = counts.queues_by(deadline)
    stats = total([queue for queue in queues or [] if chosen.get("queue") in (None, queue.name)])
    # The counts know queues and states only. Beside another filter, they would mislead.
    counted = queues is not None and chosen.keys() <= {"state", "queue"}
    context = {
        "problem": problem,
        "names": visit.app.job_names(),
        "jobs": jobs[:_PAGE],
        "older": jobs[_PAGE - 1] if len(jobs) > _PAGE else None,
        "before": before,
        "chosen": chosen,
        "queues": queues or [],
        "counts": vars(stats) | {"": job_count(stats)} if counted else {},
        "groups": groups and [group for group in groups if _fits(group, chosen)],
    }
    return Page("jobs.html", context, 400 if problem else 200)


def _fits(group: FailureGroup, chosen: dict[str, str]) -> bool:
    return all(
        chosen.get(name) in (None, getattr(group, name))
        for name in ("queue", "name", "error_class")
    )

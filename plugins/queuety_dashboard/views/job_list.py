"""The list of jobs: filters, paging, and failures by their exception."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from queuety_core import InvalidArgument, Queuety
from queuety_dashboard import failures, inputs, matches, spelling
from queuety_dashboard.contract import Answer, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts, job_count, total

_PAGE = 50
_GROUPS, _MOST_GROUPS = 10, 500


@dataclass(frozen=True)
class _Found:
    """A page of jobs. `chosen` has the filters that found them, which may have been corrected."""

    chosen: Mapping[str, str]
    ids: list[int] = field(default_factory=list)
    alternatives: Mapping[str, list[str]] = field(default_factory=dict)
    problem: str = ""


def routes(counts: Counts) -> list[Route]:
    return [Route("/jobs", partial(_list, counts), nav="Jobs")]


def _list(counts: Counts, visit: Visit) -> Answer:
    query, deadline = visit.query, counts.deadline()
    typed = {name: text for name, text in inputs.filter_texts(query).items() if text.strip()}
    before = inputs.whole_number(query["before"], "before") if query.get("before") else None
    try:
        if wanted := query.get("id", "").strip().removeprefix("#"):
            return Redirect(f"/jobs/{inputs.whole_number(wanted, 'An id')}")
        search = partial(_find, visit.app, typed, before)
        found = counts.search(("list", before, *typed.items()), search)
    except InvalidArgument as error:
        found = _Found(typed, problem=str(error))
    chosen = found.chosen
    # Failures are not counted by `error` or `since`, so the groups would not match the list.
    grouped = chosen.get("state") == "failed" and chosen.keys().isdisjoint(["error", "since"])
    failed = counts.failures_by(deadline) if grouped else []
    queues = counts.queues_by(deadline)
    stats = total([queue for queue in queues or [] if chosen.get("queue") in (None, queue.name)])
    # The counts know queues and states only. Beside another filter, they would mislead.
    counted = queues is not None and chosen.keys() <= {"state", "queue"}
    context = vars(found) | {
        "typed": typed,
        "typed_id": query.get("id", ""),
        "names": visit.app.job_names(),
        "ids": found.ids[:_PAGE],
        "older": found.ids[_PAGE - 1] if len(found.ids) > _PAGE else None,
        "before": before,
        "queues": queues or [],
        "counts": vars(stats) | {"": job_count(stats)} if counted else {},
        "groups": failed and failures.group(failed, chosen),
        "more_groups": bool(query.get("groups")),
        "most_groups": _MOST_GROUPS if query.get("groups") else _GROUPS,
    }
    return Page("jobs.html", context, 400 if found.problem else 200)


def _find(app: Queuety, typed: Mapping[str, str], before: int | None) -> _Found:
    def ids(chosen: Mapping[str, str]) -> list[int]:
        query = matches.query_for(app, inputs.filters(chosen))
        return matches.newest_ids(app, query, _PAGE + 1, before)

    if (exact := ids(typed)) or before is not None:
        return _Found(typed, exact)
    alternatives = spelling.alternatives(app, typed)
    certain = {name: texts[0] for name, texts in alternatives.items() if len(texts) == 1}
    unsure = {name: texts for name, texts in alternatives.items() if len(texts) > 1}
    chosen = {**typed, **certain}
    return _Found(chosen, ids(chosen) if certain else [], unsure)

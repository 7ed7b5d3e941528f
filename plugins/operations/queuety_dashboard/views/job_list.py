"""The list of jobs: the search box, filters, paging, and failures by their exception."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from queuety_core import InvalidArgument, Queuety, State, suggestion
from queuety_dashboard import actions, failures, inputs
from queuety_dashboard.contract import Answer, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts, job_count
from queuety_dashboard.matches import Matches
from queuety_dashboard.searches import NotReady, SearchProgress
from queuety_dashboard.validation import refuse_unknown
from queuety_search import pending_kinds, total_stats

_PAGE = 50
_GROUPS, _MOST_GROUPS = 10, 500
_ID = re.compile(r"#?([0-9]{1,18})")


def routes(counts: Counts) -> list[Route]:
    return [Route("/jobs", partial(_list, counts), nav="Jobs")]


def _list(counts: Counts, visit: Visit) -> Answer:
    app, query, deadline = visit.app, visit.query, counts.deadline()
    refuse_unknown(query, [*inputs.FILTERS, "q", "before", "groups"])
    chosen = {name: text for name, text in inputs.filter_texts(query).items() if text.strip()}
    if "pending" in chosen:
        chosen.setdefault("state", "pending")
    before = inputs.whole_number(query["before"], "before") if query.get("before") else None
    words = chosen.get("words", "")
    same_id = _job_with_id(app, words)
    box = {"words": words, "same_id": same_id}
    may_open_job = same_id and "q" in query  # Not where a button has led back to its list.
    if may_open_job and words.startswith("#"):
        return Redirect(f"/jobs/{same_id}")
    ids, problem = list[int](), ""
    try:
        find = partial(_find, app, chosen, before)
        ids = counts.search(("list", before, *chosen.items()), find, chosen)
    except InvalidArgument as error:
        problem = str(error)
    except NotReady as waiting:
        return Page("searching.html", box | {"progress": waiting.progress}, 202)
    if may_open_job and not (ids or problem):
        return Redirect(f"/jobs/{same_id}", f"Matched by its id. No payload contains “{words}”.")
    numbers, names = _numbers(counts, chosen, deadline), app.job_names()
    known = {"queue": [queue.name for queue in numbers["queues"]], "name": names}
    context = {
        "chosen": chosen,
        "here": inputs.list_path(query),
        "problem": problem,
        "near_misses": [] if ids else _near_misses(chosen, known),
        "names": names,
        "ids": ids[:_PAGE],
        "older": ids[_PAGE - 1] if len(ids) > _PAGE else None,
        "before": before,
        "more_groups": bool(query.get("groups")),
        "most_groups": _MOST_GROUPS if query.get("groups") else _GROUPS,
        "kinds": pending_kinds(app),
        "states": [state.value for state in State],
        "offered": _offered(chosen.get("state"), chosen.get("pending")),
    }
    return Page("jobs.html", context | box | numbers, 400 if problem else 200)


def _offered(state: str | None, kind: str | None) -> list[str]:
    waits_for_a_time = state == "pending" and kind in (None, "scheduled", "retrying")
    return [name for name in actions.allowed_in(state) if name != "run-now" or waits_for_a_time]


def _near_misses(chosen: Mapping[str, str], known: Mapping[str, Sequence[str]]) -> list[str]:
    """Only suggest: the buttons act on the filters, so those stay as they were typed."""
    return [
        f'No job matches the {name} "{text}".{hint}'
        for name, text in chosen.items()
        if text not in (choices := known.get(name, ())) and (hint := suggestion(text, choices))
    ]


def _numbers(counts: Counts, chosen: Mapping[str, str], deadline: float) -> dict[str, Any]:
    """Return the counts for the tabs and the failures, except where a filter would belie them."""
    state, queue = chosen.get("state"), chosen.get("queue")
    grouped = state == "failed" and chosen.keys() <= {"state", "queue", "name", "error_class"}
    failed = counts.failures_by(deadline) if grouped else []
    queues, split = counts.queues_by(deadline), None
    counted = queues is not None and chosen.keys() <= {"state", "queue", "pending"}
    if counted and state == "pending":
        queues, split = counts.split_by(deadline, queues or [])
    stats = total_stats(info for info in queues or [] if queue in (None, info.name))
    return {
        "queues": queues or [],
        "counts": vars(stats) | {"": job_count(stats)} if counted else {},
        "kind_counts": split and split.of(queue),
        "groups": failed and failures.group(failed, chosen),
    }


def _job_with_id(app: Queuety, words: str) -> int | None:
    number = _ID.fullmatch(words)
    found = Matches.of(app, {"ids": [int(number[1])]}).ids(1) if number else []
    return found[0] if found else None


def _find(
    app: Queuety, chosen: Mapping[str, str], before: int | None, progress: SearchProgress
) -> list[int]:
    return progress.collect(Matches.of(app, inputs.filters(chosen)).before(before), _PAGE + 1)

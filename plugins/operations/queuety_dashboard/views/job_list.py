"""The list of jobs: the search box, filters, paging, and failures by their exception."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from queuety_core import InvalidArgument, Queuety
from queuety_dashboard import failures, inputs, pending, spelling
from queuety_dashboard.contract import Answer, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts, job_count, total
from queuety_dashboard.matches import Matches
from queuety_dashboard.searches import NotReady, SearchProgress

_PAGE = 50
_GROUPS, _MOST_GROUPS = 10, 500
_ID = re.compile(r"#?([0-9]{1,18})")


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
    app, query, deadline = visit.app, visit.query, counts.deadline()
    typed = {name: text for name, text in inputs.filter_texts(query).items() if text.strip()}
    if "pending" in typed:
        typed.setdefault("state", "pending")
    before = inputs.whole_number(query["before"], "before") if query.get("before") else None
    if words := query.get("q", "").strip():
        typed["text"] = words
    same_id = _job_with_id(app, words)
    box = {"words": words or query.get("id", ""), "same_id": same_id}
    if same_id and words.startswith("#"):
        return Redirect(f"/jobs/{same_id}")
    try:
        if wanted := query.get("id", "").strip().removeprefix("#"):
            return Redirect(f"/jobs/{inputs.whole_number(wanted, 'An id')}")
        find = partial(_find, app, typed, before)
        found = counts.search(("list", before, *typed.items()), find, typed)
    except InvalidArgument as error:
        found = _Found(typed, problem=str(error))
    except NotReady as waiting:
        return Page("searching.html", box | {"progress": waiting.progress}, 202)
    if same_id and not (found.ids or found.problem):
        return Redirect(f"/jobs/{same_id}", f"Matched by its id. No payload contains “{words}”.")
    context = vars(found) | {
        "typed": typed,
        "names": app.job_names(),
        "ids": found.ids[:_PAGE],
        "older": found.ids[_PAGE - 1] if len(found.ids) > _PAGE else None,
        "before": before,
        "more_groups": bool(query.get("groups")),
        "most_groups": _MOST_GROUPS if query.get("groups") else _GROUPS,
        "kinds": pending.KINDS,
    }
    context |= box | _numbers(counts, found.chosen, deadline)
    return Page("jobs.html", context, 400 if found.problem else 200)


def _numbers(counts: Counts, chosen: Mapping[str, str], deadline: float) -> dict[str, Any]:
    """Return the counts for the tabs and the failures, except where a filter would belie them."""
    state, queue = chosen.get("state"), chosen.get("queue")
    grouped = state == "failed" and chosen.keys() <= {"state", "queue", "name", "error_class"}
    failed = counts.failures_by(deadline) if grouped else []
    queues = counts.queues_by(deadline)
    stats = total([info for info in queues or [] if queue in (None, info.name)])
    counted = queues is not None and chosen.keys() <= {"state", "queue", "pending"}
    split = counts.pending_by(deadline) if counted and state == "pending" else None
    parts = [kinds for name, kinds in (split or {}).items() if queue in (None, name)]
    return {
        "queues": queues or [],
        "counts": vars(stats) | {"": job_count(stats)} if counted else {},
        "kind_counts": None if split is None else sum(parts, Counter[str]()),
        "groups": failed and failures.group(failed, chosen),
    }


def _job_with_id(app: Queuety, words: str) -> int | None:
    number = _ID.fullmatch(words)
    found = Matches.of(app, {"ids": [int(number[1])]}).ids(1) if number else []
    return found[0] if found else None


def _find(
    app: Queuety, typed: Mapping[str, str], before: int | None, progress: SearchProgress
) -> _Found:
    def ids(chosen: Mapping[str, str]) -> list[int]:
        return progress.collect(Matches.of(app, inputs.filters(chosen)).before(before), _PAGE + 1)

    if (exact := ids(typed)) or before is not None:
        return _Found(typed, exact)
    alternatives = spelling.alternatives(app, typed)
    certain = {name: texts[0] for name, texts in alternatives.items() if len(texts) == 1}
    unsure = {name: texts for name, texts in alternatives.items() if len(texts) > 1}
    chosen = {**typed, **certain}
    return _Found(chosen, ids(chosen) if certain else [], unsure)

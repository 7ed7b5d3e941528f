"""The buttons that change jobs: one job, those selected, or all that match."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode

from queuety_core import InvalidArgument, Queuety
from queuety_dashboard import actions, inputs, shown_ids
from queuety_dashboard.contract import Answer, FormError, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts
from queuety_dashboard.matches import Matches
from queuety_dashboard.searches import SearchProgress
from queuety_dashboard.validation import refuse_unknown
from queuety_search import counted


@dataclass(frozen=True)
class _Preview:
    """The jobs that "all that match" would change. `total` is more if they are too many."""

    ids: list[int]
    total: int
    side_effects: list[str]


def routes(counts: Counts) -> list[Route]:
    return [
        route
        for action in actions.ACTIONS
        for route in (
            Route(f"/jobs/{{id:int}}/{action}", partial(_one, action), "POST"),
            Route(f"/jobs/selected/{action}", partial(_selected, action), "POST"),
            Route(f"/jobs/matching/{action}", partial(_ask_matching, counts, action)),
            Route(f"/jobs/matching/{action}", partial(_matching, action), "POST"),
        )
    ]


def _one(action: str, visit: Visit) -> Answer:
    app, job = visit.app, visit.params["id"]
    if question := _confirm(visit, action, {"ids": [job]}, f"job {job}"):
        return question
    actions.change_one(app, action, job)
    if action == "cancel" and app.jobs(ids=[job], state="processing"):
        return Redirect(notice=f"Asked job {job} to stop.")
    last_list = inputs.list_path(inputs.query_values(visit.form.get("list", "")))
    notice = actions.ACTIONS[action].notice.format(f"job {job}")
    return Redirect(last_list if action == "delete" else None, notice)


def _selected(action: str, visit: Visit) -> Answer:
    boxes = [name.removeprefix("job-") for name in visit.form if name.startswith("job-")]
    ids = [inputs.job_id(box) for box in boxes]
    actions.require_filter(action, {"ids": ids} if ids else {})
    filters = inputs.filters(visit.form)  # The list's state, which a job may have left by now.
    if question := _confirm(visit, action, filters | {"ids": ids}, counted(len(ids))):
        return question
    return Redirect(notice=str(actions.change_listed(visit.app, action, ids, filters)))


def _confirm(visit: Visit, action: str, filters: Mapping[str, Any], what: str) -> Page | None:
    warnings = actions.side_effects(visit.app, action, _applicable(visit.app, action, filters))
    return visit.confirm(f"{actions.ACTIONS[action].label} {what}", warnings)


def _ask_matching(counts: Counts, action: str, visit: Visit) -> Page:
    refuse_unknown(visit.query, [*inputs.FILTERS, "q"])
    chosen = inputs.filter_texts(visit.query)
    read = partial(_preview, action, _applicable(visit.app, action, inputs.filters(chosen)))
    preview = counts.search((action, *chosen.items()), read, chosen)
    context = {"action": action, "chosen": chosen, "shown": shown_ids.pack(preview.ids)}
    return Page("confirm.html", context | vars(preview))


def _applicable(app: Queuety, action: str, filters: Mapping[str, Any]) -> Matches:
    actions.require_filter(action, filters)
    return actions.applicable(action, Matches.of(app, filters))


def _preview(action: str, matches: Matches, progress: SearchProgress) -> _Preview:
    if not (ids := progress.collect(matches, shown_ids.MOST)):
        return _Preview([], 0, [])
    total = matches.count() if len(ids) == shown_ids.MOST else len(ids)
    listed = matches.where(after=ids[-1] - 1, before=ids[0] + 1)
    return _Preview(ids, total, actions.side_effects(matches.app, action, listed))


def _matching(action: str, visit: Visit) -> Redirect:
    for blank in (name for name in inputs.FILTERS if visit.form.get(name) == ""):
        raise InvalidArgument(f"The filter {blank} is empty. Give it a value, or leave it out.")
    app, chosen = visit.app, inputs.filter_texts(visit.form)
    matches = _applicable(app, action, inputs.filters(chosen))
    try:
        spread = inputs.seconds(visit.form.get("spread", "").strip() or "0", "The spread")
    except InvalidArgument as error:
        page = f"/jobs/matching/{action}?{urlencode(chosen)}"
        raise FormError({"spread": str(error)}, page=page) from None
    shown = visit.form.get("shown")
    ids = matches.ids() if shown is None else shown_ids.unpack(shown)
    # "The last 5 minutes" has moved on since the page was shown, and must drop none of its jobs.
    filters = inputs.filters({name: text for name, text in chosen.items() if name != "since"})
    effect = actions.change_listed(app, action, ids, filters, spread)
    return Redirect(inputs.list_path(chosen), str(effect))

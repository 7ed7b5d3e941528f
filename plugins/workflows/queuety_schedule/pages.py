"""The dashboard's page of schedules."""

from functools import partial
from urllib.parse import urlencode

from queuety_core import DatabaseError, InvalidState, QueuetyError
from queuety_dashboard import Page, Redirect, Route, Visit
from queuety_schedule.named_actions import perform
from queuety_schedule.reports import schedules

_PAGE = 50


def routes() -> list[Route]:
    found = [Route("/schedules", _show, nav="Schedules")]
    for action in ("run", "pause", "resume"):
        # A refusal leaves the browser at the action's path, and the page refreshes from there.
        path = f"/schedules/{action}"
        found += [Route(path, partial(_act, action), "POST"), Route(path, _show)]
    return found


def _show(visit: Visit, refusal: str = "", status: int = 200) -> Page:
    prefix, after = visit.query.get("prefix", ""), visit.query.get("after") or None
    found = schedules(visit.app, prefix=prefix, after=after, limit=_PAGE + 1)
    context = {
        "schedules": found[:_PAGE],
        "has_more": len(found) > _PAGE,
        "prefix": prefix,
        "after": after,
        "query": _query_of(visit),
        "refusal": refusal,
        "now": visit.app.now(),
    }
    return Page("queuety_schedule:schedules.html", context, status)


def _act(action: str, visit: Visit) -> Page | Redirect:
    try:
        done = perform(visit.app, action, visit.form.get("name", ""))
    except DatabaseError:
        raise
    except QueuetyError as error:
        return _show(visit, str(error), 409 if isinstance(error, InvalidState) else 400)
    return Redirect("/schedules" + _query_of(visit), done.sentence)


def _query_of(visit: Visit) -> str:
    """Return the end of a link that keeps the reader's place in the list."""
    place = {key: visit.query[key] for key in ("prefix", "after") if visit.query.get(key)}
    return f"?{urlencode(place)}" if place else ""

"""The dashboard's page of schedules."""

from functools import partial

from queuety_dashboard import Page, Redirect, Route, Visit
from queuety_schedule.named_actions import perform
from queuety_schedule.reports import schedules

_PAGE = 50


def routes() -> list[Route]:
    buttons = ("run", "pause", "resume")
    return [
        Route("/schedules", _show, nav="Schedules"),
        *(Route(f"/schedules/{action}", partial(_act, action), "POST") for action in buttons),
    ]


def _show(visit: Visit) -> Page:
    prefix, after = visit.query.get("prefix", ""), visit.query.get("after") or None
    found = schedules(visit.app, prefix=prefix, after=after, limit=_PAGE + 1)
    context = {
        "schedules": found[:_PAGE],
        "has_more": len(found) > _PAGE,
        "prefix": prefix,
        "after": after,
        "now": visit.app.now(),
    }
    return Page("queuety_schedule:schedules.html", context)


def _act(action: str, visit: Visit) -> Redirect:
    return Redirect(notice=perform(visit.app, action, visit.form.get("name", "")).sentence)

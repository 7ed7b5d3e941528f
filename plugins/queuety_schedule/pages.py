"""The dashboard's page of schedules."""

from queuety_dashboard import Page, Redirect, Route, Visit
from queuety_schedule.actions import run_now
from queuety_schedule.reports import schedules


def routes() -> list[Route]:
    return [Route("/schedules", _show, nav="Schedules"), Route("/schedules/run", _run, "POST")]


def _show(visit: Visit) -> Page:
    context = {"schedules": schedules(visit.app), "now": visit.app.driver.now()}
    return Page("queuety_schedule:schedules.html", context)


def _run(visit: Visit) -> Redirect:
    name = visit.form.get("name", "")
    return Redirect(notice=f'Pushed job {run_now(visit.app, name)} for "{name}".')

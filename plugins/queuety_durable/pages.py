"""A job's steps on its page of the dashboard, with a form for each signal that it waits for."""

from queuety_core import JobRecord, Queuety
from queuety_dashboard import Page, Redirect, Route, Visit
from queuety_durable.cells import Header, header_key
from queuety_durable.reports import describe
from queuety_durable.signals import parse_value, signal
from queuety_durable.undo import job_undone_by

_MOST_SHOWN = 200


def routes() -> list[Route]:
    return [Route("/jobs/{id:int}/signal", _send, "POST")]


def panel(app: Queuety, job: JobRecord) -> Page | None:
    """An undo job's page shows the steps of the job that it undoes."""
    owner = job_undone_by(job) or job.id
    if not (stored := app.read(header_key(owner))):
        return None
    steps = describe(app, owner, ended=owner != job.id or job.state.ended)
    awaited = [step.name for step in steps if (step.kind, step.state) == ("signal", "waiting")]
    context = {
        "job": job,
        "owner": owner,
        # Its payload has the secrets that the steps' values may repeat.
        "stepped": job if owner == job.id else next(iter(app.jobs(ids=[owner])), None),
        "header": Header.of(stored),
        "steps": steps[-_MOST_SHOWN:],
        "count": len(steps),
        "awaited": awaited,
    }
    return Page("queuety_durable:steps.html", context)


def _send(visit: Visit) -> Redirect:
    name, value = visit.form.get("name", ""), parse_value(visit.form.get("value", ""))
    signal(visit.app, visit.params["id"], name, value)
    return Redirect(notice=f'Sent the signal "{name}".')

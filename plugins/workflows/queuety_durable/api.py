"""A job's steps and children in the dashboard's JSON API."""

from queuety_dashboard import Route, Text, Visit, masker_of
from queuety_durable.reports import describe


def routes() -> list[Route]:
    return [Route("/api/jobs/{id:int}/steps", _list)]


def _list(visit: Visit) -> Text:
    job, masker = visit.app.get(visit.params["id"]), masker_of(visit.app)
    clean = masker.cleaner(job)
    steps = [
        vars(step)
        | {
            # Under its step's name, since that may be what marks the value as a secret.
            "value": next(iter(masker.value({step.name: step.value}, clean).values())),
            "reason": masker.value(step.reason, clean),
        }
        for step in describe(visit.app, job.id, ended=job.state.ended)
    ]
    return Text.json({"steps": steps})

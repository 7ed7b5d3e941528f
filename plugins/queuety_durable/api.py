"""A job's steps and children in the dashboard's JSON API."""

import json
from datetime import datetime

from queuety_dashboard import Route, Text, Visit
from queuety_dashboard.masking import Masker
from queuety_durable.reports import describe


def routes() -> list[Route]:
    return [Route("/api/jobs/{id:int}/steps", _list)]


def _list(visit: Visit) -> Text:
    job, settings = visit.app.get(visit.params["id"]), visit.app.settings.section("dashboard")
    masker = Masker(settings.mask, settings.unmask)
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
    return Text(json.dumps({"steps": steps}, default=datetime.isoformat), "application/json")

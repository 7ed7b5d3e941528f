"""A job's steps and children in the dashboard's JSON API."""

from queuety_dashboard import Route, Text, Visit
from queuety_durable.reports import masked_steps


def routes() -> list[Route]:
    return [Route("/api/jobs/{id:int}/steps", _list)]


def _list(visit: Visit) -> Text:
    steps = masked_steps(visit.app, visit.params["id"])
    return Text.json({"steps": [vars(step) for step in steps]})

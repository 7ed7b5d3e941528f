"""A job's events in the dashboard's JSON API, and on the job's page."""

import json

from queuety_core import InvalidArgument, JobRecord, Queuety
from queuety_dashboard import Page, Route, Text, Visit, masker_of
from queuety_events.stream import STREAM, as_json, events_of, is_full

_MOST_SHOWN = 100


def routes() -> list[Route]:
    return [Route("/api/jobs/{id:int}/events", _list)]


def panel(app: Queuety, job: JobRecord) -> Page:
    """A job without events gets a hidden panel, which shows itself once there are some."""
    infos = app.streams.named(STREAM, [job.id])
    count = sum(info.length for info in infos)
    events = events_of(app, job.id, max(count - _MOST_SHOWN, 0), limit=_MOST_SHOWN) if count else []
    full = any(info.is_full for info in infos)
    context = {"job": job, "events": events, "count": count, "is_full": full}
    return Page("queuety_events:events.html", context)


def _list(visit: Visit) -> Text:
    app, after = visit.app, visit.query.get("after", "0")
    if visit.query.keys() - {"after"} or not (after.isdecimal() and len(after) < 10):
        raise InvalidArgument("This path takes only after, which is an event's number.")
    job = app.get(visit.params["id"])  # First, since events are stored before the job's ending.
    events = events_of(app, job.id, int(after))
    masker = masker_of(app)
    clean = masker.cleaner(job)
    body = {
        "events": [as_json(e) | {"value": masker.value(e.value, clean)} for e in events],
        "state": job.state,
        "is_full": is_full(app, job.id),
    }
    return Text(json.dumps(body), "application/json")

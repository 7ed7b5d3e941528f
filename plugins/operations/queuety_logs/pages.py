"""A job's log in the dashboard's JSON API, and on the job's page."""

import json

from queuety_core import InvalidArgument, JobRecord, Queuety
from queuety_dashboard import Page, Route, Text, Visit
from queuety_logs.stream import STREAM, is_full, logs_of

_MOST_SHOWN = 200


def routes() -> list[Route]:
    return [Route("/api/jobs/{id:int}/logs", _list)]


def panel(app: Queuety, job: JobRecord) -> Page:
    """A job without lines gets a hidden panel, which shows itself once there are some."""
    context = {"job": job, "count": 0}
    for info in app.streams.named(STREAM, [job.id]):
        lines = logs_of(app, job.id, max(info.length - _MOST_SHOWN, 0), limit=_MOST_SHOWN)
        context |= {"lines": lines, "count": info.length, "is_full": info.is_full}
    return Page("queuety_logs:logs.html", context)


def _list(visit: Visit) -> Text:
    app, query = visit.app, dict(visit.query)
    if not (after := query.pop("after", "0")).isdecimal() or len(after) > 9 or query:
        raise InvalidArgument("This path takes only after, which is a line's number.")
    job = app.get(visit.params["id"])  # First, since lines are stored before the job's ending.
    lines = logs_of(app, job.id, int(after))
    shown = [vars(line) | {"at": line.at.isoformat()} for line in lines]
    body = {"lines": shown, "state": job.state, "is_full": is_full(app, job.id)}
    return Text(json.dumps(body), "application/json")

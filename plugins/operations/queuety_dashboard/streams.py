"""Shows one of a job's streams on the job's page and in the JSON API."""

from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from queuety_core import JobRecord, Queuety
from queuety_dashboard.contract import Page, Route, Text, Visit
from queuety_search import Masker
from queuety_streams import StreamReader


class _Query(BaseModel):
    after: int = Field(0, ge=0, lt=10**9, description="the number of an entry")


def stream_route(reader: StreamReader[Any], key: str, *, masked: str | None = None) -> Route:
    """Answer with the entries under `key`. `masked` names a field that may hold secrets."""

    def answer(visit: Visit) -> Text:
        app, after = visit.app, visit.query_as(_Query).after
        job = app.get(visit.params["id"])  # First, since entries are stored before the ending.
        entries = [vars(entry) for entry in reader.read(app, job.id, after)]
        if masked:
            masker = Masker(app)
            clean = masker.cleaner(job)
            entries = [entry | {masked: masker.value(entry[masked], clean)} for entry in entries]
        return Text.json({key: entries, "state": job.state, "is_full": reader.is_full(app, job.id)})

    return Route(f"/api/jobs/{{id:int}}/{reader.name}", answer)


def stream_panel(
    reader: StreamReader[Any], app: Queuety, job: JobRecord, template: str, most: int
) -> Page:
    """Show `most` entries at a time. `template` extends `stream.html`, hidden while empty."""
    infos = app.streams.named(reader.name, [job.id])
    count = sum(info.length for info in infos)
    read = partial(reader.read, app, job.id)
    context = {"job": job, "stream": reader.name, "read": read, "count": count, "most": most}
    return Page(template, context | {"is_full": any(info.is_full for info in infos)})

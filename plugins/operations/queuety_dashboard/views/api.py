"""The JSON API."""

import dataclasses
from functools import partial
from typing import Any

from queuety_core import InvalidArgument, JobRecord, NewJob, PayloadError, Queuety, UnstoredResult
from queuety_dashboard import actions, inputs, matches
from queuety_dashboard.contract import Route, Text, Visit
from queuety_dashboard.counts import MOST_GROUPS, MOST_LIMITS, Counts
from queuety_dashboard.validation import validated
from queuety_dashboard.views.api_models import (
    Change,
    Listing,
    Nothing,
    OfQueue,
    Push,
    Pushes,
    Reset,
    Retry,
)
from queuety_search import Masker, total_stats

_MOST_BYTES = 4 * 2**20
_MOST_PAYLOADS = 16
"""A bulk push may store as much as this many payloads of the largest size."""


def routes(counts: Counts, masker: Masker) -> list[Route]:
    found = [
        Route("/api/stats", partial(_stats, counts)),
        Route("/api/pending", partial(_pending, counts)),
        Route("/api/jobs", partial(_jobs, masker)),
        Route("/api/jobs/{id:int}", partial(_job, masker)),
        Route("/api/workers", _workers),
        Route("/api/groups", partial(_groups, counts)),
        Route("/api/limits", partial(_limits, counts)),
        Route("/api/jobs", _push_one, "POST"),
        Route("/api/jobs/bulk", _push_all, "POST"),
        Route("/api/queues/{queue:path}/pause", partial(_switch, True), "POST"),
        Route("/api/queues/{queue:path}/resume", partial(_switch, False), "POST"),
        Route("/api/queues/{queue:path}/process", partial(_process, masker), "POST"),
        Route("/api/queues/{queue:path}/reset", _reset, "POST"),
    ]
    for action in actions.ACTIONS:
        found += [
            Route(f"/api/jobs/{{id:int}}/{action}", partial(_one, action), "POST"),
            Route(f"/api/jobs/{action}", partial(_many, action), "POST"),
        ]
    return found


def _workers(visit: Visit) -> Text:
    visit.query_as(Nothing)
    return Text.json({"workers": visit.app.workers()})


def _limits(counts: Counts, visit: Visit) -> Text:
    visit.query_as(Nothing)
    limits = counts.limits()
    return Text.json({"limits": limits[:MOST_LIMITS], "truncated": len(limits) > MOST_LIMITS})


def _groups(counts: Counts, visit: Visit) -> Text:
    groups = counts.groups().get(visit.query_as(OfQueue).queue or "default", [])
    shown = [vars(group) | {"caps": group.caps._asdict()} for group in groups[:MOST_GROUPS]]
    return Text.json({"groups": shown, "truncated": len(groups) > MOST_GROUPS})


def _stats(counts: Counts, visit: Visit) -> Text:
    chosen = visit.query_as(OfQueue).queue
    queues = [queue for queue in counts.queues() if chosen in (None, queue.name)]
    return Text.json(vars(total_stats(queues)) | {"queues": queues})


def _pending(counts: Counts, visit: Visit) -> Text:
    chosen = visit.query_as(OfQueue).queue
    return Text.json(counts.pending().of(chosen))


def _jobs(masker: Masker, visit: Visit) -> Text:
    asked = visit.query_as(Listing)
    found, limit = matches.Matches.of(visit.app, inputs.filters(vars(asked))), asked.limit
    ids = found.before(asked.before).ids(limit + 1)
    older = ids[limit - 1] if len(ids) > limit else None
    jobs: list[dict[str, Any]] = []
    size = 0
    for record in matches.records(visit.app, ids[:limit]):
        job = _fields(masker, record)
        size += len(Text.json(job).body)
        if jobs and size > _MOST_BYTES:
            return Text.json({"jobs": jobs, "next_before": jobs[-1]["id"], "truncated": True})
        jobs.append(job)
    return Text.json({"jobs": jobs, "next_before": older, "truncated": False})


def _job(masker: Masker, visit: Visit) -> Text:
    visit.query_as(Nothing)
    job = visit.app.get(visit.params["id"])
    return Text.json(_fields(masker, job) | {"why": visit.app.why(job.id)})


def _fields(masker: Masker, job: JobRecord) -> dict[str, Any]:
    """In JSON, an `UnstoredResult` looks like a mapping that a job returned, so add a flag."""
    shown = masker.job(job)
    fields = {each.name: getattr(shown, each.name) for each in dataclasses.fields(job) if each.repr}
    return fields | {"result_stored": not isinstance(job.result, UnstoredResult)}


def _push_one(visit: Visit) -> Text:
    push = visit.body_as(Push)
    return Text.json({"id": visit.app.push(push.name, push.payload, **push.options())}, 201)


def _push_all(visit: Visit) -> Text:
    pushes, app = visit.body_as(Pushes), visit.app
    # Each job gets its own copy of the shared keys, so the request's size is no bound.
    room = most = _MOST_PAYLOADS * max(app.settings.max_payload_bytes, 2**20)
    jobs: list[NewJob] = []
    for index, own in enumerate(pushes.jobs):
        jobs.append(job := _prepare(app, index, pushes.model_extra or {}, own))
        room -= sum(len(field.encode()) for field in job if isinstance(field, str))
        if room < 0:
            raise InvalidArgument(
                f"One request may store at most {most:,} bytes, and only the first {index:,} of "
                "these jobs fit. Send them in several requests. Nothing was pushed."
            )
    return Text.json({"ids": app.transact(lambda tx: tx.insert(jobs))}, 201)


def _prepare(app: Queuety, index: int, shared: dict[str, Any], own: Any) -> NewJob:
    if not isinstance(own, dict):
        raise InvalidArgument(f"jobs[{index}] must be a JSON object. Nothing was pushed.")
    try:
        push = validated(Push, shared | own, strict=True)
        return app.prepare(push.name, push.payload, **push.options())
    except (InvalidArgument, PayloadError) as error:
        raise InvalidArgument(f"jobs[{index}]: {error} Nothing was pushed.") from None


def _one(action: str, visit: Visit) -> Text:
    visit.body_as(Nothing)
    actions.change_one(visit.app, action, visit.params["id"])
    return Text.json({"count": 1})


def _many(action: str, visit: Visit) -> Text:
    asked = visit.body_as(Retry if action == "retry" else Change)
    given = {name: getattr(asked, name) for name in asked.model_fields_set - {"all", "dry_run"}}
    spread = given.pop("spread", 0)
    if not (given or asked.all):
        raise InvalidArgument(f'To say which jobs to {action}, give a filter, or "all": true.')
    filters = given | inputs.filters(given)
    count = actions.change_many(visit.app, action, filters, dry_run=asked.dry_run, spread=spread)
    return Text.json({"count": count})


def _switch(paused: bool, visit: Visit) -> Text:
    visit.body_as(Nothing)
    (visit.app.pause if paused else visit.app.resume)(visit.params["queue"])
    return Text.json({"paused": paused})


def _process(masker: Masker, visit: Visit) -> Text:
    visit.body_as(Nothing)
    job = actions.process_next(visit.app, [visit.params["queue"]])
    return Text.json({"job": job and _fields(masker, job)})


def _reset(visit: Visit) -> Text:
    if visit.body_as(Reset).confirm != visit.params["queue"]:
        raise InvalidArgument('To delete all of a queue\'s jobs, give its name as "confirm".')
    effect = actions.reset(visit.app, visit.params["queue"])
    return Text.json({"count": effect.changed, "stopping": effect.stopping})

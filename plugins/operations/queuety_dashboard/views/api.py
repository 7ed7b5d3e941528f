"""The JSON API."""

import dataclasses
import json
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from queuety_core import (
    InvalidArgument,
    JobRecord,
    UnstoredResult,
    as_name,
    suggestion,
)
from queuety_dashboard import actions, inputs, matches, pending
from queuety_dashboard.contract import Route, Text, Visit
from queuety_dashboard.counts import MOST_GROUPS, MOST_LIMITS, Counts, total
from queuety_dashboard.masking import Masker
from queuety_dashboard.views import api_push

_MOST_JOBS = 1000
_MOST_BYTES = 4 * 2**20


def routes(counts: Counts, masker: Masker) -> list[Route]:
    found = [
        _get("/stats", partial(_stats, counts), "queue"),
        _get("/pending", partial(_pending, counts), "queue"),
        _get("/jobs", partial(_jobs, masker), *inputs.FILTERS, "limit", "before"),
        _get("/jobs/{id:int}", partial(_job, masker)),
        _get("/workers", lambda visit: _json({"workers": visit.app.workers()})),
        _get("/groups", partial(_groups, counts), "queue"),
        _get("/limits", partial(_limits, counts)),
        Route("/api/jobs", _push_one, "POST"),
        Route("/api/jobs/bulk", _push_all, "POST"),
        _post("/queues/{queue:path}/pause", partial(_switch, True)),
        _post("/queues/{queue:path}/resume", partial(_switch, False)),
        _post("/queues/{queue:path}/process", partial(_process, masker)),
        _post("/queues/{queue:path}/reset", _reset, "confirm"),
    ]
    for action in actions.ACTIONS:
        keys = [*inputs.FILTERS, "ids", "all", "dry_run", *["spread"] * (action == "retry")]
        found += [
            _post(f"/jobs/{{id:int}}/{action}", partial(_one, action)),
            _post(f"/jobs/{action}", partial(_many, action), *keys),
        ]
    return found


def _get(path: str, handler: Callable[[Visit], Text], *keys: str) -> Route:
    def checked(visit: Visit) -> Text:
        _check_keys(visit.query, keys)
        return handler(visit)

    return Route(f"/api{path}", checked)


def _post(path: str, handler: Callable[[Visit, dict[str, Any]], Text], *keys: str) -> Route:
    """Refuse whatever the handler would ignore: it may be a `dry_run`, or a narrowing filter."""

    def checked(visit: Visit) -> Text:
        _check_keys(body := _body(visit), keys)
        return handler(visit, body)

    return Route(f"/api{path}", checked, "POST")


def _body(visit: Visit) -> dict[str, Any]:
    if visit.query:
        raise InvalidArgument("A POST takes a JSON body, and no query parameters.")
    body = inputs.json_value(visit.body or "{}", "The body")
    if not isinstance(body, dict):
        raise InvalidArgument("The body must be a JSON object.")
    return body


def _limits(counts: Counts, visit: Visit) -> Text:
    limits = counts.limits()
    return _json({"limits": limits[:MOST_LIMITS], "truncated": len(limits) > MOST_LIMITS})


def _groups(counts: Counts, visit: Visit) -> Text:
    groups = counts.groups().get(as_name(visit.query.get("queue", "default"), "queue"), [])
    shown = [vars(group) | {"caps": group.caps._asdict()} for group in groups[:MOST_GROUPS]]
    return _json({"groups": shown, "truncated": len(groups) > MOST_GROUPS})


def _stats(counts: Counts, visit: Visit) -> Text:
    chosen = as_name(visit.query["queue"], "queue") if "queue" in visit.query else None
    queues = [queue for queue in counts.queues() if chosen in (None, queue.name)]
    return _json(vars(total(queues)) | {"queues": queues})


def _pending(counts: Counts, visit: Visit) -> Text:
    chosen = as_name(visit.query["queue"], "queue") if "queue" in visit.query else None
    parts = [kinds for queue, kinds in counts.pending().items() if chosen in (None, queue)]
    return _json({kind: sum(part[kind] for part in parts) for kind in pending.KINDS})


def _jobs(masker: Masker, visit: Visit) -> Text:
    query = visit.query
    limit = inputs.whole_number(query.get("limit", "100"), "limit")
    if not 1 <= limit <= _MOST_JOBS:
        raise InvalidArgument(f"limit must be from 1 to {_MOST_JOBS}, not {limit}.")
    before = inputs.whole_number(query["before"], "before") if "before" in query else None
    ids = matches.Matches.of(visit.app, inputs.filters(query)).before(before).ids(limit + 1)
    older = ids[limit - 1] if len(ids) > limit else None
    jobs: list[dict[str, Any]] = []
    size = 0
    for record in matches.records(visit.app, ids[:limit]):
        job = _fields(masker, record)
        size += len(json.dumps(job, default=_plain))
        if jobs and size > _MOST_BYTES:
            return _json({"jobs": jobs, "next_before": jobs[-1]["id"], "truncated": True})
        jobs.append(job)
    return _json({"jobs": jobs, "next_before": older, "truncated": False})


def _job(masker: Masker, visit: Visit) -> Text:
    job = visit.app.get(visit.params["id"])
    return _json(_fields(masker, job) | {"why": visit.app.why(job.id)})


def _fields(masker: Masker, job: JobRecord) -> dict[str, Any]:
    """In JSON, an `UnstoredResult` looks like a mapping that a job returned, so add a flag."""
    shown = masker.job(job)
    fields = {each.name: getattr(shown, each.name) for each in dataclasses.fields(job) if each.repr}
    return fields | {"result_stored": not isinstance(job.result, UnstoredResult)}


def _push_one(visit: Visit) -> Text:
    return _json({"id": api_push.push_one(visit.app, _body(visit))}, 201)


def _push_all(visit: Visit) -> Text:
    return _json({"ids": api_push.push_all(visit.app, _body(visit))}, 201)


def _one(action: str, visit: Visit, body: dict[str, Any]) -> Text:
    actions.change_one(visit.app, action, visit.params["id"])
    return _json({"count": 1})


def _many(action: str, visit: Visit, body: dict[str, Any]) -> Text:
    dry_run, spread = body.pop("dry_run", False), body.pop("spread", 0)
    kinds: dict[str, Any] = {"ids": list, "since": str | int | float, "payload": dict, "meta": dict}
    if not isinstance(take_all := body.pop("all", False), bool):
        raise InvalidArgument("all must be true or false.")
    if take_all:
        body = {n: v for n, v in body.items() if n == "ids" or v not in (None, "", {})}
    elif not body:
        raise InvalidArgument(f'To say which jobs to {action}, give a filter, or "all": true.')
    # A filter that is dropped for being empty would widen the change.
    for name, value in body.items():
        if not isinstance(value, kinds.get(name, str)) or (not value and name != "ids"):
            raise InvalidArgument(f"{name} cannot be {json.dumps(value):.60}. Give it a value.")
    if not isinstance(dry_run, bool):
        raise InvalidArgument("dry_run must be true or false.")
    filters = body | inputs.filters(body)
    count = actions.change_many(visit.app, action, filters, dry_run=dry_run, spread=spread)
    return _json({"count": count})


def _switch(paused: bool, visit: Visit, body: dict[str, Any]) -> Text:
    (visit.app.pause if paused else visit.app.resume)(visit.params["queue"])
    return _json({"paused": paused})


def _process(masker: Masker, visit: Visit, body: dict[str, Any]) -> Text:
    job = actions.process_next(visit.app, [visit.params["queue"]])
    return _json({"job": job and _fields(masker, job)})


def _reset(visit: Visit, body: dict[str, Any]) -> Text:
    if body.get("confirm") != visit.params["queue"]:
        raise InvalidArgument('To delete all of a queue\'s jobs, give its name as "confirm".')
    effect = actions.reset(visit.app, visit.params["queue"])
    return _json({"count": effect.changed, "stopping": effect.stopping})


def _check_keys(given: Mapping[str, Any], allowed: Collection[str]) -> None:
    for key in given.keys() - set(allowed):
        others = f" There are: {', '.join(allowed)}." if allowed else " This path takes none."
        hint = suggestion(key[:60], allowed) or others
        raise InvalidArgument(f'There is no key "{key:.60}".{hint}')


def _json(value: Any, status: int = 200) -> Text:
    return Text(json.dumps(value, default=_plain), "application/json", status)


def _plain(value: Any) -> Any:
    return vars(value) if dataclasses.is_dataclass(value) else value.isoformat()

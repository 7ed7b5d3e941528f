"""A job's steps, children and parent on its page, with a form for each signal that it awaits."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from queuety_core import JobNotFound, JobRecord, PayloadError, Query, Queuety
from queuety_dashboard import FormError, Page, Redirect, Route, Visit
from queuety_durable.cells import CellKind, ChildId, Header, header_key, key_of, values_at_once
from queuety_durable.reports import StepInfo, describe, with_value
from queuety_durable.signals import parse_value, signal
from queuety_durable.undo import job_undone_by
from queuety_durable.values import plain
from queuety_flows import OwnedFlow

_LONGEST_INLINE = 4000
_VALUE_CELLS: dict[str, CellKind] = {"signal": "signal", "step": "value", "child": "result"}


@dataclass(frozen=True)
class _Row:
    """A step and the length of its value's JSON. A long value is left to a page of its own."""

    step: StepInfo
    length: int
    child_ended_at: float | None


def routes() -> list[Route]:
    return [Route("/jobs/{id:int}/signal", _send, "POST"), Route("/jobs/{id:int}/value", _value)]


def panel(app: Queuety, job: JobRecord) -> Page | None:
    """An undo job's page shows the steps of the job that it undoes."""
    owner = job_undone_by(job) or job.id
    child = _as_child(app, job)
    if not (stored := app.read(header_key(owner))):
        return Page("queuety_durable:parent.html", {"child": child}) if child else None
    header = Header(**stored)
    steps = describe(app, owner, ended=owner != job.id or job.state.ended, values=False)
    awaited = [step.name for step in steps if (step.kind, step.state) == ("signal", "waiting")]
    undo_jobs = app.jobs(ids=[header.undo_job]) if header.undo_job else []
    context = {
        "job": job,
        "owner": owner,
        "child": child,
        "header": header,
        "rows": lambda start, end: _rows(app, owner, steps[start:end]),
        "longest": _LONGEST_INLINE,
        "count": len(steps),
        "undone_by": undo_jobs[0].finished_at if undo_jobs else None,
        "awaited": awaited,
    }
    return Page("queuety_durable:steps.html", context)


def _as_child(app: Queuety, job: JobRecord) -> ChildId | None:
    """Return the child that a job is, or is part of. A job may only carry a copy of such `meta`."""
    if (child := ChildId.in_meta(job.meta)) and (entry := app.read(child.key("child"))):
        in_flow = entry["flow"] and OwnedFlow(entry["flow"]).is_named_by(job.meta)
        return child if in_flow or entry["job"] == job.id else None
    return None


def _rows(app: Queuety, owner: int, steps: Sequence[StepInfo]) -> Iterator[_Row]:
    size = values_at_once(app)
    children = app.select(Query(ids=[step.job_id for step in steps if step.job_id]))
    ended_at = {row.id: row.finished_at for row in children}
    for start in range(0, len(steps), size):
        some = [(_value_key(owner, s.kind, s.name), s) for s in steps[start : start + size]]
        cells = app.read_many(key for key, _ in some if key)
        for key, step in some:
            info = with_value(step, cells.get(key))
            length = len(json.dumps(info.value, ensure_ascii=False, separators=(",", ":")))
            yield _Row(info, length, ended_at.get(step.job_id or 0))


def _value_key(owner: int, kind: str, name: str) -> str:
    """Empty for a kind that has no value."""
    return key_of(owner, _VALUE_CELLS[kind], name) if kind in _VALUE_CELLS else ""


def _value(visit: Visit) -> Page:
    job, name = visit.app.get(visit.params["id"]), visit.query.get("name", "")
    key = _value_key(job_undone_by(job) or job.id, visit.query.get("kind", ""), name)
    if not key or (value := plain(visit.app.read(key))) is None:
        raise JobNotFound(f'Job {job.id} has no stored value named "{name}".')
    return Page("queuety_durable:value.html", {"job": job, "name": name, "value": value})


def _send(visit: Visit) -> Page | Redirect:
    job, name = visit.app.get(visit.params["id"]).id, visit.form.get("name", "")
    text = visit.form.get("value", "")
    warning = f'The field is empty, so "{name}" gets the value null. A signal cannot be changed.'
    if question := visit.confirm("Send null", [] if text.strip() else [warning]):
        return question
    try:
        signal(visit.app, job, name, parse_value(text))
    except PayloadError as error:
        raise FormError({"value": str(error)}, page=f"/jobs/{job}") from None
    return Redirect(f"/jobs/{job}", f'Sent the signal "{name}".')

"""The push form."""

import contextlib
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlencode

from queuety_core import DatabaseError, InvalidArgument, PayloadError, Queuety, as_name
from queuety_dashboard import fields, inputs, matches
from queuety_dashboard.contract import FormError, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts
from queuety_search import Masker


def routes(counts: Counts, masker: Masker) -> list[Route]:
    return [Route("/push", partial(_form, counts, masker)), Route("/push", _push, "POST")]


def _form(counts: Counts, masker: Masker, visit: Visit) -> Page:
    names = visit.app.job_names()
    kind = visit.app.job_type(visit.query.get("job") or names[0]) if names else None
    queues = None
    with contextlib.suppress(DatabaseError):  # They are only suggestions, and the form must stay.
        queues = counts.queues_by(counts.deadline())
    context = {
        "names": names,
        "kind": kind,
        "fields": fields.fields_of(kind.schema) if kind else [],
        "queues": queues or [],
        "is_secret": masker.is_secret,
        "given": visit.query,
    }
    return Page("push.html", context)


def _push(visit: Visit) -> Redirect:
    app, name = visit.app, visit.form.get("job", "")
    page = f"/push?{urlencode({'job': name})}"
    if visit.form.get("fields_of", name) != name:  # Without scripts, this is how the form changes.
        raise FormError({"job": "Nothing was pushed. Fill in the fields of this job."}, page=page)
    payload, options, problems = _read(app, name, visit.form)
    if problems:
        raise FormError(problems, page=page)
    newest = matches.newest_id(app)
    job = app.push(name, payload, **options)
    if job <= newest:  # Ids only rise, so this is an earlier job's.
        return Redirect("/", f"Job {job} holds the key, so no new job was pushed.")
    return Redirect("/", f"Pushed job {job}, {name}.")


def _read(
    app: Queuety, name: str, form: Mapping[str, str]
) -> tuple[dict[str, Any], dict[str, Any], dict[str, str]]:
    """Return the payload, the options, and all problems by their input; "" is the whole form."""
    payload, problems = fields.read(fields.fields_of(app.job_type(name).schema), form)
    options: dict[str, Any] = {}
    for option, check in (("queue", as_name), ("delay", inputs.seconds)):
        try:
            if text := form.get(option, "").strip():
                options[option] = check(text, f"The {option}")
        except InvalidArgument as error:
            problems[option] = str(error)
    try:
        app.prepare(name, payload)
    except PayloadError as error:
        found = {f"payload.{field}": problem for field, problem in error.fields.items()}
        problems = (found or {"": str(error)}) | problems
    return payload, options, problems

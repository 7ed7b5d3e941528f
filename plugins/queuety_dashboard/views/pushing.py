"""The push form."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from queuety_core import InvalidArgument, PayloadError, Queuety, as_name, as_seconds
from queuety_dashboard import fields, inputs
from queuety_dashboard.contract import Answer, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts
from queuety_dashboard.masking import Masker


def routes(counts: Counts, masker: Masker) -> list[Route]:
    def form(app: Queuety, typed: Mapping[str, str], problems: Mapping[str, str]) -> Page:
        names = app.job_names()
        kind = app.job_type(typed.get("job") or names[0]) if names else None
        context = {
            "names": names,
            "kind": kind,
            "fields": fields.fields_of(kind.schema) if kind else [],
            "queues": counts.queues_by(counts.deadline()) or [],
            "is_secret": masker.is_secret,
            "typed": typed,
            "problems": problems,
        }
        return Page("push.html", context, 400 if problems else 200)

    def push(visit: Visit) -> Answer:
        name = visit.form.get("job", "")
        payload, options, problems = _read(visit.app, name, visit.form)
        if problems:
            return form(visit.app, visit.form, problems)
        return Redirect("/", f"Pushed job {visit.app.push(name, payload, **options)}, {name}.")

    return [
        Route("/push", lambda visit: form(visit.app, visit.query, {})),
        Route("/push", push, "POST"),
    ]


def _read(
    app: Queuety, name: str, form: Mapping[str, str]
) -> tuple[dict[str, Any], dict[str, Any], dict[str, str]]:
    """Return the payload, the options, and all problems by their input; "" is the whole form."""
    payload, problems = fields.read(fields.fields_of(app.job_type(name).schema), form)
    options: dict[str, Any] = {}
    for option, check in (("queue", partial(as_name, what="The queue")), ("delay", _delay)):
        try:
            options |= {option: check(text)} if (text := form.get(option, "").strip()) else {}
        except InvalidArgument as error:
            problems[option] = str(error)
    try:
        app.prepare(name, payload)
    except PayloadError as error:
        found = {f"payload.{field}": problem for field, problem in error.fields.items()}
        problems = (found or {"": str(error)}) | problems
    return payload, options, problems


def _delay(text: str) -> float:
    return as_seconds(inputs.seconds(text, "The delay"), "The delay")

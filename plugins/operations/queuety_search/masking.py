"""Masks the values that are stored as they are: payloads, `meta`, results and the like.

Errors, notes and log lines were masked before they were stored.
"""

import dataclasses
import itertools
import json
from collections.abc import Callable
from typing import Any

from queuety_core import JobRecord, JobRow, Queuety, StoredValue, UnstoredResult
from queuety_masking import masker_for

Cleaner = Callable[[str], str]

_SUMMARY_ITEMS = 60
_SUMMARY_TEXT = 10_000
_HIDDEN = StoredValue.unstored("A masked job has no exact values.")


class Masker:
    """Makes masked copies of values and whole jobs, by an app's settings."""

    def __init__(self, app: Queuety) -> None:
        self._rules = masker_for(app.settings)
        self.is_secret = self._rules.is_secret
        self._show = app.plugins.hook.queuety_show_payload

    def value(self, value: Any, clean: Cleaner | None = None) -> Any:
        """Mask a JSON value. `clean` comes from `cleaner`, and also hides a job's secrets."""
        if isinstance(value, UnstoredResult):
            return UnstoredResult(self._rules.value(value.unstored, clean))
        return self._rules.value(value, clean)

    def cleaner(self, job: JobRecord) -> Cleaner:
        """Return a function that takes this job's secrets out of a text."""
        return self._rules.for_values(job.payload, job.meta, job.result, job.options)

    def job(self, job: JobRecord) -> JobRecord:
        clean, names = self.cleaner(job), ("payload", "meta", "options", "result")
        job = dataclasses.replace(job, payload=self._seen(job.name, job.payload, job.meta))
        shown = {name: self.value(getattr(job, name), clean) for name in names}
        return dataclasses.replace(job, **shown, stored_payload=_HIDDEN, stored_result=_HIDDEN)

    def summary(self, job: JobRecord) -> JobRecord:
        """Mask only as much of a job as a row of a list shows, since masking takes time."""
        brief = dataclasses.replace(job, payload={}, meta={}, result=None, history=job.history[-1:])
        seen = self._seen(job.name, job.payload, job.meta)
        payload = self.value(_start_of(seen), self.cleaner(job))
        return dataclasses.replace(self.job(brief), payload=payload)

    def row(self, row: JobRow) -> JobRow:
        """Mask the columns of a stored job that filters look into."""
        payload, meta = json.loads(row.payload), json.loads(row.meta or "{}")
        clean = self._rules.for_values(payload, meta, json.loads(row.result or "null"), row.options)
        shown = self.value(self._seen(row.name, payload, meta), clean)
        return row._replace(
            payload=row.payload if shown == payload else json.dumps(shown),
            meta=json.dumps(self.value(meta, clean)),
        )

    def _seen(self, name: str, payload: Any, meta: Any) -> Any:
        return self._show(name=name, payload=payload, meta=meta) or payload


def _start_of(value: Any) -> Any:
    """A long text is left out whole: cut in two, a secret in it might not be recognised."""
    if isinstance(value, dict):
        return {key: _start_of(value[key]) for key in itertools.islice(value, _SUMMARY_ITEMS)}
    if isinstance(value, list):
        return [_start_of(item) for item in value[:_SUMMARY_ITEMS]]
    is_long = isinstance(value, str) and len(value) > _SUMMARY_TEXT
    return f"({len(value):,} characters)" if is_long else value

"""Walks through a job's values, and replaces each secret with a mask."""

import dataclasses
import functools
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from queuety_core import Attempt, JobRecord, JobRow, Progress, StoredValue, UnstoredResult
from queuety_dashboard.masking.keys import SecretKeys
from queuety_dashboard.masking.patterns import Span, labelled_secrets
from queuety_dashboard.masking.repeats import Repeats

R = TypeVar("R", JobRecord, Progress, Attempt)
Cleaner = Callable[[str], str]

MASK = "••••••"

_MOST_SECRETS = 1000
_DEEPEST = 20
_SUMMARY_ITEMS = 60
_SUMMARY_TEXT = 10_000
_HIDDEN = StoredValue.unstored("A masked job has no exact values.")
_LABEL = re.compile(r"[\w.-]{1,64}")


class Masker:
    """Makes masked copies of values, texts and whole jobs."""

    def __init__(self, mask: Sequence[str] = (), unmask: Sequence[str] = ()) -> None:
        self.is_secret = functools.lru_cache(4096)(SecretKeys(mask, unmask).__contains__)

    def value(self, value: Any, clean: Cleaner | None = None) -> Any:
        """Mask a JSON value. `clean` comes from `cleaner`, and also hides a job's secrets."""
        if isinstance(value, UnstoredResult):
            return UnstoredResult(self.value(value.unstored, clean))
        if isinstance(value, str):
            if (inner := _json_in(value)) and (masked := self.value(inner, clean)) != inner:
                value = json.dumps(masked, ensure_ascii=False)
            return clean(value) if clean else self._text(Repeats([]), value)
        if not isinstance(value, dict | list | tuple):
            return value
        items = [MASK if hidden else self.value(item, clean) for item, hidden in self._items(value)]
        return dict(zip(value, items, strict=True)) if isinstance(value, dict) else items

    def job(self, job: JobRecord) -> JobRecord:
        return self._job(job, self.cleaner(job))

    def _job(self, job: JobRecord, clean: Cleaner) -> JobRecord:
        def masked(record: R, *names: str) -> R:
            changes = {name: self.value(getattr(record, name), clean) for name in names}
            return dataclasses.replace(record, **changes)

        return dataclasses.replace(
            masked(job, "payload", "meta", "options", "result", "error", "reason"),
            stored_payload=_HIDDEN,
            stored_result=_HIDDEN,
            progress=job.progress and masked(job.progress, "message"),
            history=tuple(masked(attempt, "message", "traceback") for attempt in job.history),
        )

    def summary(self, job: JobRecord) -> JobRecord:
        """Mask only as much of a job as a row of a list shows, since masking takes time."""
        brief = dataclasses.replace(job, payload=_start_of(job.payload), meta={}, result=None)
        return self._job(dataclasses.replace(brief, history=()), self.cleaner(job))

    def cleaner(self, job: JobRecord) -> Cleaner:
        """Return a function that takes this job's secrets out of a text."""
        return self._cleaner(job.payload, job.meta, job.result, job.options)

    def row(self, row: JobRow) -> JobRow:
        """Mask the columns of a stored job that filters look into."""
        payload, meta = json.loads(row.payload), json.loads(row.meta or "{}")
        clean = self._cleaner(payload, meta, json.loads(row.result or "null"), row.options)
        shown = self.value(payload, clean)
        return row._replace(
            payload=row.payload if shown == payload else json.dumps(shown),
            meta=json.dumps(self.value(meta, clean)),
            error=self.value(row.error, clean),
        )

    def _cleaner(self, *values: Any) -> Cleaner:
        found = dict.fromkeys(s for value in values for s in self._secrets(value, hidden=False))
        return functools.partial(self._text, Repeats(itertools.islice(found, _MOST_SECRETS)))

    def _text(self, repeats: Repeats, text: str) -> str:
        return _without([*repeats.find(text), *labelled_secrets(text, self.is_secret)], text)

    def _secrets(self, value: Any, hidden: bool) -> Iterator[str]:
        if isinstance(value, dict | list):
            for item, hides in self._items(value):
                yield from self._secrets(item, hidden or hides)
            return
        if hidden:
            yield str(value)
        if isinstance(value, str):
            yield from (value[a:b] for a, b in labelled_secrets(value, self.is_secret))
            if inner := _json_in(value):
                yield from self._secrets(inner, hidden)

    def _items(self, value: dict[Any, Any] | Sequence[Any]) -> Iterator[tuple[Any, bool]]:
        """Yield each item, and whether it is a secret by its key or by the label beside it."""
        if isinstance(value, dict):
            label = value.get("name", value.get("key"))  # {"name": "Cookie", "value": ...}
            for key, item in value.items():
                named = key == "value" and self._is_label(label)
                is_count = isinstance(item, int) and str(key).lower().endswith("tokens")
                yield item, _can_hide(item) and not is_count and (named or self.is_secret(str(key)))
            return
        for index, item in enumerate(value):
            label = value[index - 1] if index else None
            # ["Authorization", ...], or [..., "--password", ...]
            labels = self._is_label(label) and (len(value) == 2 or str(label).startswith("--"))
            yield item, labels and _can_hide(item)

    def _is_label(self, label: Any) -> bool:
        return isinstance(label, str) and bool(_LABEL.fullmatch(label)) and self.is_secret(label)


def _start_of(value: Any) -> Any:
    """A long text is left out whole: cut in two, a secret in it might not be recognised."""
    if isinstance(value, dict):
        return {key: _start_of(value[key]) for key in itertools.islice(value, _SUMMARY_ITEMS)}
    if isinstance(value, list):
        return [_start_of(item) for item in value[:_SUMMARY_ITEMS]]
    is_long = isinstance(value, str) and len(value) > _SUMMARY_TEXT
    return f"({len(value):,} characters)" if is_long else value


def _can_hide(value: Any) -> bool:
    return not (value is None or isinstance(value, bool))


def _json_in(text: str) -> Any:
    """Return the object or array that a text holds, such as a request's body, or None."""
    if not text[:20].lstrip().startswith(("{", "[")):
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    # Walking a deeper value could overflow the stack. It is still masked as a text.
    level = [value]
    for _ in range(_DEEPEST):
        groups = [item.values() if isinstance(item, dict) else item for item in level]
        level = [x for group in groups for x in group if isinstance(x, dict | list)]
    return None if level else value


def _without(spans: Iterable[Span], text: str) -> str:
    """Replace stretches of a text. Those that overlap get one mask together."""
    pieces, position = list[str](), 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])

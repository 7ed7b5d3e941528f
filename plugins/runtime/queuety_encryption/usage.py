"""Finds what is stored under each key, by reading every job and every cell."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from queuety_core import ENDED, Query, Queuety
from queuety_encryption.keyring import BOX, DIGEST_KEY

_PAGE = 200
_MOST_EXAMPLES = 3


@dataclass
class Usage:
    """What needs one key. Cells hold steps, signals, flows and schedules."""

    open_jobs: int = 0
    ended_jobs: int = 0
    cells: int = 0
    examples: list[str] = field(default_factory=list)


def usage_by_key(app: Queuety) -> dict[str, Usage]:
    found: dict[str, Usage] = defaultdict(Usage)
    for kind, name, text in _stored(app):
        for key in {box["key"] for box in BOX.finditer(text)}:
            usage = found[key]
            setattr(usage, kind, getattr(usage, kind) + 1)
            usage.examples = [*usage.examples, name][:_MOST_EXAMPLES]
    return dict(found)


def _stored(app: Queuety) -> Iterator[tuple[str, str, str]]:
    """A flow's cells become jobs, and a job's result a cell, so the cells are read twice."""
    seen = set()
    for key, text in _cells(app):
        seen.add(key)
        yield "cells", key, text
    last = 0
    while rows := app.select(Query(after=last, limit=_PAGE), bodies=True):
        for row in rows:
            # The job that undoes another has that one's marks in its payload.
            text = " ".join(filter(None, [row.payload, row.payload_marks, row.result_marks]))
            yield "ended_jobs" if row.status in ENDED else "open_jobs", f"job {row.id}", text
        last = rows[-1].id
    yield from (("cells", key, text) for key, text in _cells(app) if key not in seen)


def _cells(app: Queuety) -> Iterator[tuple[str, str]]:
    last = ""
    while page := app.scan("", after=last, limit=_PAGE):
        for key, value in page.items():
            if key != DIGEST_KEY and BOX.search(text := json.dumps(value)):
                yield key, text
        last = [*page][-1]

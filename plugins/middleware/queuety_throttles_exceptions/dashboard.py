"""Describes the circuits for the dashboard's list of limits."""

import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from queuety_core import JobRow, LimitInfo, Query, Queuety
from queuety_throttles_exceptions import Throttled, refusals

_BATCH = 5000
_SETTLING_SECONDS = 60  # A deferral counts from when it is stored, so it ends a little late.


def describe(app: Queuety, circuits: Mapping[str, Mapping[str, Any]]) -> list[LimitInfo]:
    """`circuits` has the value of each circuit's cell, by the cell's key."""
    closing = {cell: c["until"] for cell, c in circuits.items() if c["count"] >= c["max"]}
    waiting = _waiting(app, max(closing.values())) if closing else Counter()

    def info(cell: str, circuit: Mapping[str, Any]) -> LimitInfo:
        key, is_open = circuit["name"].partition(":")[2], cell in closing
        return LimitInfo(
            f"throttles_exceptions:{circuit['name']}",
            f'the {"open" if is_open else "closed"} circuit "{key}"',
            capacity=circuit["max"],
            used=circuit["count"],
            holders=(),
            waiting=waiting[key] if is_open else 0,
            closed_until=datetime.fromtimestamp(closing[cell], UTC) if is_open else None,
        )

    return sorted(itertools.starmap(info, circuits.items()), key=lambda found: found.key)


def _waiting(app: Queuety, until: float) -> Counter[str]:
    """Count the jobs that each circuit has turned away, and that will come back."""
    counts = Counter[str]()
    due = until + _SETTLING_SECONDS
    page = Query(statuses=["delayed"], available_by=due, order="id", limit=_BATCH)
    while rows := app.driver.select(page, bodies=False):
        counts.update(map(_refused_by, rows))
        page = replace(page, after=rows[-1].id)
    return counts


def _refused_by(row: JobRow) -> str:
    """Such a job waits for a time, so only its error or its note names the circuit."""
    if row.waits_for == "retry":
        return refusals.key_in(row.error or "") if row.error_class == Throttled.__name__ else ""
    return refusals.key_in(row.note or "")

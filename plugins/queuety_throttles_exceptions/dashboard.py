"""Describes the circuits for the dashboard's list of limits."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from queuety_core import LimitInfo, Query, Queuety

_REASON = re.compile(r'The circuit "(.*?)" is open after [0-9]')
_BATCH = 5000
_SETTLING_SECONDS = 60  # A deferral counts from when it is stored, so it ends a little late.


def describe(app: Queuety, circuits: Mapping[str, Mapping[str, Any]]) -> list[LimitInfo]:
    """`circuits` has the value of each circuit's cell, by the cell's key."""
    closing = {cell: c["until"] for cell, c in circuits.items() if c["count"] >= c["max"]}
    waiting = _waiting(app, max(closing.values())) if closing else Counter()

    def info(cell: str, circuit: Mapping[str, Any]) -> LimitInfo:
        key, is_open = cell.split(":", 2)[2], cell in closing
        return LimitInfo(
            cell,
            f'the {"open" if is_open else "closed"} circuit "{key}"',
            capacity=circuit["max"],
            used=circuit["count"],
            holders=(),
            waiting=waiting[key] if is_open else 0,
            closed_until=datetime.fromtimestamp(closing[cell], UTC) if is_open else None,
        )

    return [info(cell, circuit) for cell, circuit in circuits.items()]


def _waiting(app: Queuety, until: float) -> Counter[str]:
    """Count the jobs that each circuit has turned away, and that will come back.

    Such a job is simply delayed, so only its note or its error tells what it waits for.
    """
    counts = Counter[str]()
    due = until + _SETTLING_SECONDS
    page = Query(statuses=["delayed"], available_by=due, order="id", limit=_BATCH)
    while rows := app.driver.select(page, bodies=False):
        texts = (row.note or (row.error or "").removeprefix("Throttled: ") for row in rows)
        counts.update(reason[1] for reason in map(_REASON.match, texts) if reason)
        page = replace(page, after=rows[-1].id)
    return counts

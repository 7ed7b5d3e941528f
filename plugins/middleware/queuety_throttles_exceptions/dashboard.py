"""Describes the circuits for the dashboard's list of limits."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from queuety_core import PENDING, LimitInfo, Query, Queuety


def describe(app: Queuety, circuits: Mapping[str, Mapping[str, Any]]) -> list[LimitInfo]:
    """`circuits` has the value of each circuit's cell, by the cell's key."""
    closing = {cell: c["until"] for cell, c in circuits.items() if c["count"] >= c["max"]}
    waiting = _waiting(app) if closing else Counter()

    def info(cell: str, circuit: Mapping[str, Any]) -> LimitInfo:
        key, is_open = circuit["name"].partition(":")[2], cell in closing
        return LimitInfo(
            f"throttles_exceptions:{circuit['name']}",
            f'the {"open" if is_open else "closed"} circuit "{key}"',
            capacity=circuit["max"],
            used=circuit["count"],
            holders=(),
            waiting=waiting[cell] if is_open else 0,
            closed_until=datetime.fromtimestamp(closing[cell], UTC) if is_open else None,
        )

    return [info(cell, circuit) for cell, circuit in circuits.items()]


def _waiting(app: Queuety) -> Counter[str]:
    """Count the jobs that each circuit has turned away, and that have not run since, by cell."""
    counts = Counter[str]()
    for (waits_for,), number in app.count(Query(statuses=PENDING), ["waits_for"]).items():
        counts[(waits_for or "").partition(":")[2]] += number
    return counts

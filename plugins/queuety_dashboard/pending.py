"""Sorts pending jobs by what they wait for."""

import re
from collections import Counter
from dataclasses import dataclass

from queuety_core import InvalidArgument, JobRow, Query, Queuety, Status, suggestion


@dataclass(frozen=True)
class Kind:
    """One reason for a job to be pending."""

    label: str
    meaning: str
    statuses: tuple[Status, ...] = ("delayed", "waiting")


KINDS = {
    "ready": Kind("Ready", "Due, and waiting for a worker", ("ready", "delayed")),
    "scheduled": Kind("Scheduled", "Waiting for a time", ("delayed",)),
    "retrying": Kind("Retrying", "Waiting for a time, after a failed attempt", ("delayed",)),
    "limit": Kind("Limit", "Waiting for a rate limit or a lock"),
    "signal": Kind("Signal", "Waiting for a signal"),
    "flow": Kind("Flow", "Waiting for earlier jobs of a flow"),
    "child": Kind("Child", "Waiting for a child to end"),
    "other": Kind("Other", "Waiting for something else, which each job's page names"),
}

# Wait keys are stored in users' databases, so these forms never change.
_WAIT_KEY = re.compile(
    r"(?P<limit>queuety:gate:)|(?P<flow>flows:)"
    r"|durable:of:[0-9]+:(?:(?P<signal>signal:)|(?P<child>ending:))"
)


def as_kind(name: str) -> str:
    if name not in KINDS:
        hint = suggestion(name[:60], KINDS) or f" It can be {', '.join(KINDS)}."
        raise InvalidArgument(f"pending cannot be {name!r:.60}.{hint}")
    return name


def kind_of(row: JobRow, now: float) -> str:
    if row.status == "ready" or (row.status == "delayed" and row.available_at <= now):
        return "ready"
    return _parked_kind(row.wait_key, row.error_class)


def can_run_now(row: JobRow) -> bool:
    return row.status == "delayed" and not row.wait_key


def count(app: Queuety) -> dict[str, Counter[str]]:
    """Count each queue's pending jobs by kind."""
    driver, counts = app.driver, dict[str, Counter[str]]()
    # Only a worker makes due jobs ready, and there may be none.
    due = Query(statuses=["delayed"], available_by=driver.now())
    overdue = driver.count(due, ["queue", "wait_key", "error_class"])
    parked = driver.count(
        Query(statuses=["delayed", "waiting"]), ["queue", "wait_key", "error_class"]
    )
    for key, number in parked.items():
        queue, wait_key, error_class = key
        ready = min(overdue.get(key, 0), number)
        kinds = counts.setdefault(queue, Counter())
        kinds["ready"] += ready
        kinds[_parked_kind(wait_key, error_class)] += number - ready
    for (queue,), number in driver.count(Query(statuses=["ready"]), ["queue"]).items():
        counts.setdefault(queue, Counter())["ready"] += number
    return counts


def _parked_kind(wait_key: str | None, error_class: str | None) -> str:
    if not wait_key:
        return "retrying" if error_class else "scheduled"
    match = _WAIT_KEY.match(wait_key)
    return (match and match.lastgroup) or "other"

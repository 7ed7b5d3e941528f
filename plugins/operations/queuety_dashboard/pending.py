"""Sorts pending jobs by what they wait for."""

from collections import Counter
from dataclasses import dataclass

from queuety_core import PARKED, InvalidArgument, JobRow, Query, Queuety, Status, suggestion


@dataclass(frozen=True)
class Kind:
    """One reason for a job to be pending."""

    label: str
    meaning: str
    statuses: tuple[Status, ...] = PARKED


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

_KIND_OF_WAIT: dict[str | None, str] = {
    None: "scheduled",
    "sleep": "scheduled",
    "retry": "retrying",
    **{name: name for name in ("limit", "signal", "flow", "child")},
}


def as_kind(name: str) -> str:
    if name not in KINDS:
        hint = suggestion(name[:60], KINDS) or f" It can be {', '.join(KINDS)}."
        raise InvalidArgument(f"pending cannot be {name!r:.60}.{hint}")
    return name


def kind_of(row: JobRow, now: float) -> str:
    if row.status == "ready" or (row.status == "delayed" and row.available_at <= now):
        return "ready"
    return _KIND_OF_WAIT.get(row.waits_for, "other")


def can_run_now(row: JobRow) -> bool:
    return row.status == "delayed" and not row.wait_key


def count(app: Queuety) -> dict[str, Counter[str]]:
    """Count each queue's pending jobs by kind."""
    driver, counts = app.driver, dict[str, Counter[str]]()
    # Only a worker makes due jobs ready, and there may be none.
    due = Query(statuses=["delayed"], available_by=driver.now())
    overdue = driver.count(due, ["queue", "waits_for"])
    for key, number in driver.count(Query(statuses=PARKED), ["queue", "waits_for"]).items():
        queue, waits_for = key
        ready = min(overdue.get(key, 0), number)
        kinds = counts.setdefault(queue, Counter())
        kinds["ready"] += ready
        kinds[_KIND_OF_WAIT.get(waits_for, "other")] += number - ready
    for (queue,), number in driver.count(Query(statuses=["ready"]), ["queue"]).items():
        counts.setdefault(queue, Counter())["ready"] += number
    return counts

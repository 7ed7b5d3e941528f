"""Sorts pending jobs by what they wait for."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from queuety_core import PARKED, InvalidArgument, JobRow, Query, Queuety, Status, suggestion


@dataclass(frozen=True)
class Kind:
    """One reason for a job to be pending."""

    meaning: str
    statuses: tuple[Status, ...] = PARKED


def kinds(app: Queuety) -> dict[str, Kind]:
    """Return the kinds that every queue has, and those that this app's plugins bring."""
    return {
        "ready": Kind("Due, and waiting for a worker", ("ready", "delayed")),
        "scheduled": Kind("Waiting for a time", ("delayed",)),
        "retrying": Kind("Waiting for a time, after a failed attempt", ("delayed",)),
        **{word: Kind(meaning) for word, meaning in _declared(app).items() if meaning},
        "other": Kind("Waiting for something else, which each job's page names"),
    }


def as_kind(app: Queuety, name: str) -> str:
    if name not in (known := kinds(app)):
        hint = suggestion(name[:60], known) or f" It can be {', '.join(known)}."
        raise InvalidArgument(f"pending cannot be {name!r:.60}.{hint}")
    return name


def sorter(app: Queuety) -> Callable[[str | None], str]:
    """Return a function from a parked job's `waits_for` to its kind."""
    known = {word: word if meaning else "scheduled" for word, meaning in _declared(app).items()}
    known |= {"": "scheduled", "retry": "retrying"}
    return lambda waits_for: known.get((waits_for or "").partition(":")[0], "other")


def is_ready(row: JobRow, now: float) -> bool:
    return row.status == "ready" or (row.status == "delayed" and row.available_at <= now)


def count(app: Queuety) -> dict[str, Counter[str]]:
    """Count each queue's pending jobs by kind."""
    kind_of, counts = sorter(app), dict[str, Counter[str]]()
    # Only a worker makes due jobs ready, and there may be none.
    overdue = app.count(Query(statuses=["delayed"], available_by=app.now()), ["queue", "waits_for"])
    for key, number in app.count(Query(statuses=PARKED), ["queue", "waits_for"]).items():
        queue, waits_for = key
        ready = min(overdue.get(key, 0), number)
        of_queue = counts.setdefault(queue, Counter())
        of_queue["ready"] += ready
        of_queue[kind_of(waits_for)] += number - ready
    for (queue,), number in app.count(Query(statuses=["ready"]), ["queue"]).items():
        counts.setdefault(queue, Counter())["ready"] += number
    return counts


def _declared(app: Queuety) -> dict[str, str | None]:
    found = app.plugins.hook.queuety_dashboard_waits()
    return dict(sorted((pair for waits in found for pair in waits.items()), key=lambda p: p[0]))

"""Sorts pending jobs by what they wait for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from queuety_core import PARKED, InvalidArgument, JobRow, Query, Queuety, suggestion
from queuety_search.runnable import Runnable


@dataclass(frozen=True)
class PendingCounts:
    """How many of each queue's pending jobs there are of each kind."""

    kinds: Mapping[str, str]
    by_queue: Mapping[str, Counter[str]]

    def of(self, queue: str | None = None) -> dict[str, int]:
        """Return a number for every kind, in one queue or in all."""
        parts = [counts for name, counts in self.by_queue.items() if queue in (None, name)]
        return {kind: sum(part[kind] for part in parts) for kind in self.kinds}


def pending_kinds(app: Queuety) -> dict[str, str]:
    """Return the meaning of each kind: those that every app has, and those of its plugins."""
    return {
        "ready": "Due, and waiting for a worker",
        "scheduled": "Waiting for a time",
        "retrying": "Waiting for a time, after a failed attempt",
        **{word: meaning for word, meaning in sorted(_declared(app).items()) if meaning},
        "code": "Waiting for a worker that has its code",
        "other": "Waiting for something else",
    }


def count_pending(app: Queuety) -> PendingCounts:
    kind_of, counts = _sorter(app), defaultdict[str, Counter[str]](Counter)
    runnable = Runnable(app).count_parked(["queue", "waits_for"])
    parked = app.count(Query(statuses=PARKED), ["queue", "waits_for"])
    for (queue, waits_for), number in parked.items():
        ready = min(runnable[queue, waits_for], number)
        counts[queue]["ready"] += ready
        counts[queue][kind_of(waits_for)] += number - ready
    for (queue,), number in app.count(Query(statuses=["ready"]), ["queue"]).items():
        counts[queue]["ready"] += number
    return PendingCounts(pending_kinds(app), dict(sorted(counts.items())))


def as_kind(app: Queuety, kind: object) -> str:
    known = [*pending_kinds(app)]
    if kind not in known:
        hint = suggestion(str(kind)[:60], known) or f" It can be {', '.join(known)}."
        raise InvalidArgument(f"pending cannot be {kind!r:.60}.{hint}")
    return str(kind)


def is_of_kind(app: Queuety, kind: str) -> Callable[[JobRow], bool]:
    """Return a test of pending jobs that is passed by those which `count_pending` counts so."""
    runnable, kind_of = Runnable(app), _sorter(app)
    return lambda row: kind == ("ready" if row in runnable else kind_of(row.waits_for))


def _sorter(app: Queuety) -> Callable[[str | None], str]:
    """Return a function from a parked job's `waits_for` to its kind."""
    known = {word: word if meaning else "scheduled" for word, meaning in _declared(app).items()}
    known |= {"": "scheduled", "retry": "retrying", "code": "code"}
    return lambda waits_for: known.get((waits_for or "").partition(":")[0], "other")


def _declared(app: Queuety) -> dict[str, str | None]:
    return dict(pair for waits in app.plugins.hook.queuety_waits() for pair in waits.items())

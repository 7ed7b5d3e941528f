"""The changes that the pages and the API make, and what each says about its effect."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from queuety_core import InvalidArgument, InvalidState, JobRecord, Query, Queuety, Status, as_name
from queuety_dashboard.formats import counted
from queuety_dashboard.matches import PENDING, Matches, newest_id

PAST_TENSE = {"retry": "Retried", "cancel": "Cancelled", "delete": "Deleted"}

_APPLIES_TO: Mapping[str, Sequence[Status]] = {
    "retry": ("failed", "skipped", "cancelled"),
    "cancel": (*PENDING, "processing"),
    "delete": (*PENDING, "done", "failed", "skipped", "cancelled"),
}
_BATCH = 5000
_STOPPING_SECONDS = 5


@dataclass(frozen=True)
class Effect:
    """What an action did. A running job is only asked to stop, and may still end as done."""

    action: str
    changed: int
    stopping: int = 0
    unchanged: int = 0

    def __str__(self) -> str:
        text = f"{PAST_TENSE[self.action]} {counted(self.changed)}."
        if self.stopping:
            text += f" Asked {counted(self.stopping, 'running job')} to stop."
        if self.unchanged:
            cause = "state or unique key" if self.action == "retry" else "state"
            text += f" The {cause} of {self.unchanged:,} did not allow it."
        return text


def change_one(app: Queuety, action: str, id: int) -> None:
    {"retry": app.retry, "cancel": app.cancel, "delete": app.delete}[action](id)


def change_many(
    app: Queuety, action: str, filters: Mapping[str, Any], *, dry_run: bool = False, spread: Any = 0
) -> int:
    require_filter(action, filters)
    if action == "retry":
        return app.retry_many(dry_run=dry_run, spread=spread, **filters)
    change = app.cancel_many if action == "cancel" else app.delete_many
    return change(dry_run=dry_run, **filters)


def require_filter(action: str, filters: Mapping[str, Any]) -> None:
    if not filters:
        raise InvalidArgument(f"Select some jobs or give a filter, to say which to {action}.")


def change_listed(
    app: Queuety, action: str, ids: Sequence[int], filters: Mapping[str, Any], spread: float = 0
) -> Effect:
    """Change those of the jobs that still match `filters`."""
    # Newest first: ending an earlier job can end those that wait for it, which then do not match.
    batches = _batches(sorted(ids, reverse=True))
    if action == "retry":  # Each batch covers the whole range of ids, since it gets all the spread.
        batches = [ids[start :: len(batches)] for start in range(len(batches))]
    already = _count(app, batches, "cancelled") if action == "cancel" else 0
    changed = sum(change_many(app, action, {**filters, "ids": b}, spread=spread) for b in batches)
    if action != "cancel":
        return Effect(action, changed, unchanged=len(ids) - changed)
    cancelled = max(0, _count(app, batches, "cancelled") - already)
    stopping = _count(app, batches, "processing", cancelling=True)
    return Effect(action, cancelled, stopping, max(0, len(ids) - cancelled - stopping))


def applicable(action: str, query: Query) -> Query:
    """Narrow a query to the jobs whose state allows the action."""
    allowed = [s for s in _APPLIES_TO[action] if query.statuses is None or s in query.statuses]
    return replace(query, statuses=allowed)


def side_effects(app: Queuety, action: str, query: Query) -> list[str]:
    """Ask the plugins what else would happen if the action were applied to these jobs."""
    jobs = Matches(app, query)
    found = app.plugins.hook.queuety_dashboard_side_effects(app=app, action=action, jobs=jobs)
    return list(dict.fromkeys(sentence for sentences in found for sentence in sentences))


def process_next(app: Queuety, queues: list[str]) -> JobRecord | None:
    try:
        return next(filter(None, map(app.process_next, queues)), None)
    except KeyboardInterrupt:
        # Ctrl-C never lands in this thread, so the job raised it. It would end the event loop.
        raise InvalidState("The job raised KeyboardInterrupt. Run it in a worker.") from None


def reset(app: Queuety, queue: str, newest: int | None = None) -> Effect:
    """Delete a queue's jobs up to the id `newest`, and stop those that run."""
    before = (newest_id(app) if newest is None else newest) + 1
    old = Query(queue=as_name(queue, "queue"), before=before)
    deleted = sum(app.delete_many(ids=[r.id for r in rows]) for rows in Matches(app, old).batches())
    left = [row.id for row in app.driver.select(old, bodies=False)]
    app.cancel_many(ids=left)
    deadline = time.monotonic() + _STOPPING_SECONDS
    while left and time.monotonic() < deadline:
        time.sleep(0.1)
        deleted += app.delete_many(ids=left)
        left = [row.id for row in app.driver.select(Query(ids=left), bodies=False)]
    return Effect("delete", deleted, stopping=len(left))


def _batches(ids: Sequence[int]) -> list[Sequence[int]]:
    return [ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)]


def _count(
    app: Queuety, batches: list[Sequence[int]], status: Status, cancelling: bool | None = None
) -> int:
    queries = (Query(ids=ids, statuses=[status], cancelling=cancelling) for ids in batches)
    return sum(sum(app.driver.count(query, ["status"]).values()) for query in queries)

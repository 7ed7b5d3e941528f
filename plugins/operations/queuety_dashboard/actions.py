"""The changes that the pages and the API make, and what each says about its effect."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from queuety_core import (
    ENDED,
    LIVE,
    PENDING,
    RETRYABLE,
    Change,
    InvalidArgument,
    InvalidState,
    JobRecord,
    JobRow,
    Query,
    Queuety,
    Status,
    as_name,
    as_seconds,
)
from queuety_dashboard.matches import Matches, newest_id, state_of
from queuety_search import counted


@dataclass(frozen=True)
class Action:
    """A change that one job, or many, can be given."""

    label: str
    notice: str
    """What it did, with a place for the jobs."""
    statuses: Sequence[Status]
    """Those that allow it."""


ACTIONS = {
    "retry": Action("Retry", "Retried {}.", RETRYABLE),
    "run-now": Action("Run now", "Made {} ready to run.", ("delayed",)),
    "cancel": Action("Cancel", "Cancelled {}.", LIVE),
    "delete": Action("Delete", "Deleted {}.", (*PENDING, *ENDED)),
}
_STATES = ("state", "pending")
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
        text = ACTIONS[self.action].notice.format(counted(self.changed))
        if self.stopping:
            text += f" Asked workers to stop {counted(self.stopping)} that they had claimed."
        if self.unchanged:
            cause = "state or unique key" if self.action == "retry" else "state"
            text += f" The {cause} of {self.unchanged:,} did not allow it."
        return text


def allowed_in(state: str | None) -> list[str]:
    """Return the actions that a job in this state may allow. None stands for any state."""
    return [
        name
        for name, action in ACTIONS.items()
        if state is None or any(state_of(status) == state for status in action.statuses)
    ]


def change_one(app: Queuety, action: str, id: int) -> None:
    changes = {"retry": app.retry, "run-now": app.run_now, "cancel": app.cancel}
    changes.get(action, app.delete)(id)


def change_many(
    app: Queuety, action: str, filters: Mapping[str, Any], *, dry_run: bool = False, spread: Any = 0
) -> int:
    """Change all the jobs that match, and return how many were changed, or asked to stop."""
    matches = applicable(action, Matches.of(app, filters))
    if not matches.is_scan:
        return _change(app, action, filters, dry_run, spread)
    as_seconds(spread, "spread")
    ids = matches.ids()
    return len(ids) if dry_run else _change_listed(app, action, ids, filters, spread)


def require_filter(action: str, filters: Mapping[str, Any]) -> None:
    if not filters:
        what = ACTIONS[action].label.lower()
        raise InvalidArgument(f"Select some jobs or give a filter, to say which to {what}.")


def change_listed(
    app: Queuety, action: str, ids: Sequence[int], filters: Mapping[str, Any], spread: float = 0
) -> Effect:
    """Change those of the jobs that still match `filters`."""
    batches = _batches(ids)
    already = _count(app, batches, "cancelled") if action == "cancel" else 0
    changed = _change_listed(app, action, ids, filters, spread)
    if action != "cancel":
        return Effect(action, changed, unchanged=len(ids) - changed)
    cancelled = max(0, _count(app, batches, "cancelled") - already)
    stopping = _count(app, batches, "processing", cancelling=True)
    return Effect(action, cancelled, stopping, max(0, len(ids) - cancelled - stopping))


def applicable(action: str, matches: Matches) -> Matches:
    """Leave out the jobs whose state does not allow the action."""
    if action == "run-now":
        delayed, now = matches.among(["delayed"]), matches.app.now()
        return replace(delayed, test=lambda row: row.can_run_now and row.available_at > now)
    if action == "retry":
        return replace(matches, search=matches.search.to_retry())
    return matches.among(ACTIONS[action].statuses)


@dataclass(frozen=True)
class _Changes:
    """Each plugin reads the rows again, since they may be too many to hold."""

    rows: Iterable[JobRow]

    def __iter__(self) -> Iterator[Change]:
        for row in self.rows:
            meta = json.loads(row.meta) if row.meta else {}
            yield Change(row.id, row.name, row.queue, meta, row.state, row.group, row.options)


def side_effects(app: Queuety, action: str, rows: Iterable[JobRow]) -> list[str]:
    """Ask the plugins what else would happen if the action were applied to these jobs."""
    hook = app.plugins.hook.queuety_dashboard_side_effects
    found = [] if action == "run-now" else hook(app=app, action=action, jobs=_Changes(rows))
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
    steps = Matches.of(app, {"queue": queue}).before(before).steps()
    deleted = sum(app.delete_many(ids=[row.id for row in step.rows]) for step in steps if step.rows)
    left = [row.id for row in app.select(old)]
    app.cancel_many(ids=left)
    deadline = time.monotonic() + _STOPPING_SECONDS
    while left and time.monotonic() < deadline:
        time.sleep(0.1)
        deleted += app.delete_many(ids=left)
        left = [row.id for row in app.select(Query(ids=left))]
    return Effect("delete", deleted, stopping=len(left))


def _change_listed(
    app: Queuety, action: str, ids: Sequence[int], filters: Mapping[str, Any], spread: float
) -> int:
    # Newest first: ending an earlier job can end those that wait for it, which then do not match.
    batches = _batches(sorted(ids, reverse=True))
    if action == "retry":  # Each batch covers the whole range of ids, since it gets all the spread.
        batches = [ids[start :: len(batches)] for start in range(len(batches))]
    changed = 0
    for batch in batches:
        listed = {**filters, "ids": batch}
        # The kernel alone would match masked values too.
        if (matches := applicable(action, Matches.of(app, listed))).is_scan:
            listed = {"ids": matches.ids()} | {name: filters.get(name) for name in _STATES}
        changed += _change(app, action, listed, False, spread)
    return changed


def _change(
    app: Queuety, action: str, filters: Mapping[str, Any], dry_run: bool, spread: Any
) -> int:
    if action == "run-now":
        return len(app.transact(lambda tx: tx.run_now(filters["ids"])))
    # The pages and the API have each refused a missing or blank filter in their own words.
    if action == "retry":
        return app.retry_many(all=True, dry_run=dry_run, spread=spread, **filters)
    change = app.cancel_many if action == "cancel" else app.delete_many
    return change(all=True, dry_run=dry_run, **filters)


def _batches(ids: Sequence[int]) -> list[Sequence[int]]:
    return [ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)]


def _count(
    app: Queuety, batches: list[Sequence[int]], status: Status, cancelling: bool | None = None
) -> int:
    queries = (Query(ids=ids, statuses=[status], cancelling=cancelling) for ids in batches)
    return sum(sum(app.count(query, ["status"]).values()) for query in queries)

"""The changes that both the pages and the API offer."""

import time
from collections.abc import Mapping
from typing import Any

from queuety_core import InvalidArgument, InvalidState, JobRecord, Query, Queuety, as_name

PAST_TENSE = {"retry": "Retried", "cancel": "Cancelled", "delete": "Deleted"}

_STOPPING_SECONDS = 5


def change_one(app: Queuety, action: str, id: int) -> None:
    {"retry": app.retry, "cancel": app.cancel, "delete": app.delete}[action](id)


def change_many(
    app: Queuety, action: str, filters: Mapping[str, Any], *, dry_run: bool = False, spread: Any = 0
) -> int:
    if not filters:
        raise InvalidArgument(f"Select some jobs or give a filter, to say which to {action}.")
    if action == "retry":
        return app.retry_many(dry_run=dry_run, spread=spread, **filters)
    change = app.cancel_many if action == "cancel" else app.delete_many
    return change(dry_run=dry_run, **filters)


def process_next(app: Queuety, queues: list[str]) -> JobRecord | None:
    try:
        return next(filter(None, map(app.process_next, queues)), None)
    except KeyboardInterrupt:
        # Ctrl-C never lands in this thread, so the job raised it. It would end the event loop.
        raise InvalidState("The job raised KeyboardInterrupt. Run it in a worker.") from None


def reset(app: Queuety, queue: str) -> tuple[int, int]:
    """Delete a queue's jobs, stopping those that run. Return how many went, and how many stay."""
    newest = app.driver.select(Query(order="newest", limit=1), bodies=False)
    old = Query(queue=as_name(queue, "queue"), before=newest[0].id + 1 if newest else 0)
    deleted = app.delete_many(queue=queue)
    left = [row.id for row in app.driver.select(old, bodies=False)]
    app.cancel_many(ids=left)
    deadline = time.monotonic() + _STOPPING_SECONDS
    while left and time.monotonic() < deadline:
        time.sleep(0.1)
        deleted += app.delete_many(ids=left)
        left = [row.id for row in app.driver.select(Query(ids=left), bodies=False)]
    return deleted, len(left)

"""Finds or waits for a single job, and says why it cannot be changed."""

import time
from collections.abc import Iterator
from typing import TypeVar

from queuety_core.base.arguments import Duration, as_id, as_seconds
from queuety_core.base.errors import InvalidState, JobNotFound, WaitTimeout
from queuety_core.model.rows import LIVE, JobRow, Query
from queuety_core.protocols import Store
from queuety_core.storage import settling

T = TypeVar("T")


def only(found: list[T], id: int) -> T:
    if not found:
        raise JobNotFound(f"There is no job {id}.")
    return found[0]


def row_of(store: Store, id: int) -> JobRow:
    return only(store.select(Query(ids=[as_id(id)]), bodies=False), id)


def pauses(id: int, timeout: Duration | None) -> Iterator[float]:
    """Yield how long to sleep before each next look at a job, until the time is up."""
    seconds = float("inf") if timeout is None else as_seconds(timeout, "timeout")
    deadline, pause = time.monotonic() + seconds, 0.002
    while (left := deadline - time.monotonic()) > 0:
        yield min(left, pause := min(pause * 1.5, 0.1))
    yield 0
    raise WaitTimeout(f"Job {id} did not end within {seconds:g} s.")


def retry_refusal(store: Store, id: int) -> InvalidState:
    row = row_of(store, id)
    if row.status in settling.RETRYABLE and (key := row.unique_key):
        for holder in store.select(Query(statuses=LIVE, unique_key=key), bodies=False):
            return InvalidState(
                f"Job {id} cannot be retried: job {holder.id} holds its key. "
                "Retry it once that job has ended."
            )
    return refusal(row, "Only a failed, skipped or cancelled job can be retried.")


def refusal(row: JobRow, advice: str) -> InvalidState:
    return InvalidState(f"Job {row.id} is {row.state}. {advice}")

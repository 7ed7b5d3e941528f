"""Finds a single job, and says why it cannot be changed."""

from typing import TypeVar

from queuety_core.base.arguments import as_id
from queuety_core.base.errors import InvalidState, JobNotFound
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

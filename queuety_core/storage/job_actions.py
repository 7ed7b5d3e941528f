"""Waits for, retries, cancels and deletes stored jobs, and says why one cannot be changed."""

import time
from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

from queuety_core.base.arguments import Duration, as_seconds
from queuety_core.base.errors import InvalidState, JobNotFound, WaitTimeout
from queuety_core.model.rows import LIVE, PARKED, JobRow, Query
from queuety_core.protocols import Store
from queuety_core.storage import settling
from queuety_core.storage.database import Database
from queuety_core.storage.filters import MAX_ID, as_id
from queuety_core.storage.unit_of_work import UnitOfWork
from queuety_core.storage.why import explain

T = TypeVar("T")


def only(found: list[T], id: int) -> T:
    if not found:
        raise JobNotFound(f"There is no job {id}.")
    return found[0]


def row_of(store: Store, id: int) -> JobRow:
    return only(store.select(Query(ids=[as_id(id)]), bodies=False), id)


def as_bound(before: int) -> int:
    """Return the id that a page starts below. Any whole number will do."""
    return as_id(before) or (MAX_ID if before > 0 else 0)


def pauses(id: int, timeout: Duration | None) -> Iterator[float]:
    """Yield how long to sleep before each next look at a job, until the time is up."""
    seconds = float("inf") if timeout is None else as_seconds(timeout, "timeout")
    deadline, pause = time.monotonic() + seconds, 0.002
    while (left := deadline - time.monotonic()) > 0:
        yield min(left, pause := min(pause * 1.5, 0.1))
    yield 0
    raise WaitTimeout(f"Job {id} did not end within {seconds:g} s.")


def retry(database: Database, places: Mapping[int, float], spread: float = 0) -> list[int]:
    """Retry each job at its place, from 0 to 1, within `spread` seconds."""
    delays = {job: place * spread for job, place in places.items()}
    return database.transact(lambda unit: settling.retry(unit, delays))


def cancel(database: Database, ids: Collection[int]) -> list[int]:
    return database.transact(lambda unit: settling.cancel(unit, list(ids), None), exclusive=True)


def delete(database: Database, ids: Collection[int]) -> list[int]:
    return database.transact(lambda unit: settling.delete(unit, list(ids)), exclusive=True)


def run_now(database: Database, id: int) -> None:
    def work(unit: UnitOfWork) -> None:
        row = only(unit.store.select(Query(ids=[as_id(id)]), lock="wait", bodies=False), id)
        if row.status == "delayed" and not row.wait_key:
            unit.store.wake(Query(ids=[row.id], statuses=["delayed"]))
        elif row.status in PARKED:
            raise refusal(row, f"It does not wait for a time. {explain(unit.store, row)}")
        elif row.status != "ready":
            raise refusal(row, "Only a pending job can be made to run now.")

    database.transact(work)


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
    return InvalidState(f"Job {row.id} is {settling.state_of(row.status)}. {advice}")

"""Sends a job a signal."""

import json
import math
from collections.abc import Mapping
from typing import Any

from queuety_core import (
    InvalidState,
    JobNotFound,
    PayloadError,
    Query,
    Queuety,
    StoredValue,
    Transaction,
    as_name,
    current,
)
from queuety_durable.cells import WaitEntry, header_key, key_of, lock_header


def signal(
    app: Queuety, job_id: int, name: str, value: object = None, *, connection: Any = None
) -> None:
    """Give a job's `wait_for(name)` its value. A signal that comes early is kept.

    Sending the same value again does nothing. `InvalidState` is raised if the job will never see
    this value: it has ended, it has stopped waiting, or it has been sent another.
    """
    as_name(name, "A signal's name")
    if isinstance(job_id, bool) or not isinstance(job_id, int) or not 0 < job_id < 2**63:
        app.get(job_id)  # It raises the kernel's own error for such an id.
    try:
        stored = app.encode(value, f'The signal "{name}"')
    except PayloadError as error:
        remedy = "A signal takes no annotation, so send plain JSON or other standard types."
        raise PayloadError(f"{error} {remedy}") from None
    app.transact(lambda tx: _send(tx, job_id, name, stored), connection=connection)


def value_in(name: str, cell: Mapping[str, Any]) -> Any:
    """Return to the running job the value that was sent."""
    return current().app.decode(StoredValue.from_cell(cell), f'The signal "{name}"')


def parse_value(text: str | bytes) -> Any:
    """Read a signal's value as a person types it. Nothing at all stands for null."""
    try:
        return json.loads(text.strip() or "null", parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise PayloadError(
            f'The value is not valid JSON: {error}. Text needs double quotes, as in "yes".'
        ) from None


def _finite(text: str) -> float:
    """Python reads NaN and 1e999, which JSON lacks."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text:.40} is not a finite number")
    return number


def _send(tx: Transaction, job_id: int, name: str, value: StoredValue) -> None:
    key, wait_key = key_of(job_id, "signal", name), key_of(job_id, "wait", name)
    if not tx.peek(header_key(job_id)):
        tx.select(Query(ids=[job_id]), lock=True)  # A new header changes the row, which goes first.
    cells = tx.get_many([header_key(job_id), key, wait_key])
    jobs = tx.jobs([job_id])
    if not jobs:
        raise JobNotFound(f"There is no job {job_id}.")
    tx.set(key, value)
    if key in cells:
        if _canonical(tx, tx.get(key)) != _canonical(tx, cells[key]):
            raise InvalidState(f'Job {job_id} already has the signal "{name}", with another value.')
        return
    if jobs[0].state.ended:
        raise InvalidState(f"Job {job_id} is {jobs[0].state}, so it takes no signal.")
    header = lock_header(tx, job_id)
    wait = WaitEntry(**cells[wait_key]) if wait_key in cells else None
    if wait and wait.timed_out and wait.retries == header.retries:
        raise InvalidState(f'Job {job_id} has stopped waiting for the signal "{name}".')
    tx.wake([key])


def _canonical(tx: Transaction, cell: Mapping[str, Any]) -> str:
    marks = tx.app.codec.comparable_marks(StoredValue.from_cell(cell))
    return json.dumps([cell["json"], marks], sort_keys=True)

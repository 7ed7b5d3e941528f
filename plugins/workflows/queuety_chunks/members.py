"""Remembers which jobs shared a call, in a cell or two for each call, and no write for each job."""

import time
from collections.abc import Sequence

from queuety_core import Queuety, Request, Transaction, as_id

CHANNEL = "chunks"

_BLOCK = 1024
"""A call is filed under each block of ids in which it has a member."""


def chunk_of(app: Queuety, job_id: int) -> list[int]:
    """Return the ids of the jobs in the last call that this job was part of, itself included.

    The list is empty if there was none within `retention`.
    """
    calls = app.scan(_prefix(as_id(job_id) // _BLOCK)).values()
    return next((ids for ids in reversed([*calls]) if job_id in ids), [])


def store_members(tx: Transaction, requests: Sequence[Request]) -> None:
    calls = {
        f"{_prefix(block)}{tx.now:020.6f}:{time.monotonic_ns():020}:{ids[0]}": sorted(ids)
        for ids in (request.body for request in requests)
        for block in {each // _BLOCK for each in ids}
    }
    tx.get_many(calls)
    for key, ids in calls.items():
        tx.set(key, ids, expires_in=tx.app.settings.retention, max_bytes=32 * len(ids))


def _prefix(block: int) -> str:
    return f"chunks:{block}:"

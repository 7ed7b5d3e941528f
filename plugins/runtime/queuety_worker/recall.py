"""Wakes company for a job that a limit has woken.

A limit wakes one job for each slot, and a whole bundle takes one slot. Without company, a backlog
behind a limit would run in bundles of one.
"""

from collections.abc import Sequence

from queuety_core import Claim, Message, Query, Request, Transaction

CHANNEL = "worker:recall"


def recall(claim: Claim, count: int) -> Message:
    return Message(CHANNEL, None, (claim.name, claim.queue, claim.wait_key, count), linger=0)


def wake_company(tx: Transaction, requests: Sequence[Request]) -> None:
    """Take those in the job's own line first, and then those in others."""
    for request in requests:
        name, queue, key, count = request.body
        for keys in ([key], None):
            alike = Query(statuses=["waiting"], name=name, queue=queue, wait_keys=keys, limit=count)
            rows = tx.select(alike) if count > 0 else []
            if ids := [row.id for row in rows if row.waits_for == "limit"]:
                count -= tx.store.wake(Query(ids=ids, statuses=["waiting"]))

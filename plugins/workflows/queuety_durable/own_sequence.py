"""Refuses a child that would wait in a sequence behind a job that waits for it."""

import json

import queuety_flows
from queuety_core import InvalidArgument, JobRow, Query, Transaction
from queuety_durable.cells import ChildId
from queuety_sequences import jobs_in_sequence, sequence_in, sequences_joined

_NEAREST = 100
"""A flow's members stand together in a sequence, so those pushed soonest after one are enough."""


def refuse_deadlock(tx: Transaction, child: ChildId) -> None:
    """Call it once the child is pushed. Raising rolls that back."""
    keys = sequences_joined(tx)
    above = Query(ids=[child.parent])
    while keys and (rows := tx.select(above)):
        if ahead := _held_up_by(tx, rows[0], keys):
            raise InvalidArgument(
                f'The child "{child.name}" would wait for ever in its sequence, behind job '
                f"{ahead.id}, which waits for it. Give it another sequence, or none: that job "
                "already holds up the rest of the sequence."
            )
        if not (link := ChildId.in_meta(json.loads(rows[0].meta or "{}"))):
            return
        above = Query(ids=[link.parent], before=rows[0].id)  # Anyone can push such `meta`.


def _held_up_by(tx: Transaction, job: JobRow, keys: set[str]) -> JobRow | None:
    """Return a job of these sequences that cannot end before `job`: itself, or one of its flow."""
    if sequence_in(job.options) in keys:
        return job
    if "flow" not in json.loads(job.meta or "{}"):
        return None
    later = [[it for it in jobs_in_sequence(tx, key) if it > job.id][:_NEAREST] for key in keys]
    others = tx.select(Query(ids=[each for ids in later for each in ids], order="id"))
    return queuety_flows.first_waiting_for(tx, job, others)

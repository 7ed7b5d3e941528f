"""Refuses a child that would wait in a sequence behind a job that waits for it."""

import json

from queuety_core import InvalidArgument, Query, Transaction
from queuety_durable.cells import ChildId
from queuety_sequences import sequence_in, sequences_joined


def refuse_deadlock(tx: Transaction, child: ChildId) -> None:
    """Call it once the child is pushed. Raising rolls that back."""
    keys = sequences_joined(tx)
    above = Query(ids=[child.parent])
    while keys and (rows := tx.select(above)):
        if (key := sequence_in(rows[0].options)) in keys:
            raise InvalidArgument(
                f'The child "{child.name}" would wait for ever in the sequence "{key}", behind '
                f"job {rows[0].id}, which waits for it. Give it another sequence, or none: "
                "that job already keeps the others of the sequence out."
            )
        if not (link := ChildId.in_meta(json.loads(rows[0].meta or "{}"))):
            return
        above = Query(ids=[link.parent], before=rows[0].id)  # Anyone can push such `meta`.

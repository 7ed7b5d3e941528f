"""Shows how far an owned flow has come as the progress of the job that waits for it."""

from collections.abc import Iterable

from queuety_core import Query, Transaction
from queuety_flows.parts import Part


def show_on_owners(tx: Transaction, roots: Iterable[Part]) -> None:
    """Call it before the owners are told of endings, so that they also get the last figure."""
    owned = {root.owner_job: root for root in roots if root.owner_job}
    if not owned:
        return
    changes = []
    # The flows are locked already, so waiting for a job could deadlock. Progress only informs.
    for row in tx.store.select(Query(ids=list(owned), order="id"), lock="skip", bodies=False):
        root = owned[row.id]
        # A job that has just pushed the flow is still running, unless it has gone on without it.
        is_about_to_wait = row.status == "processing" and root.owner and not tx.peek(root.owner)
        if root.owner and (row.wait_key == root.owner or is_about_to_wait):
            changes.append((row.id, root.progress, f"{root.ended:,} of {root.jobs:,} jobs ended"))
    tx.store.update(["progress", "progress_message"], changes)

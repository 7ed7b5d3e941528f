"""Says beforehand what a change to some members would do to the rest of their flows.

The flow's own rules work that out, on copies of its parts that are never saved.
"""

from collections import Counter
from collections.abc import Iterable

from queuety_core import Change, Queuety
from queuety_dashboard import by_queue, counted
from queuety_flows.dashboard.members import job_parts, stored_rows
from queuety_flows.meta_keys import PART
from queuety_flows.part_store import PartStore
from queuety_flows.parts import UNSUCCESSFUL, Part
from queuety_flows.rules import Ending, Propagation


def of_action(app: Queuety, action: str, jobs: Iterable[Change]) -> list[str]:
    store = PartStore.reading(app)
    members = [job for job in jobs if PART in job.meta and job.state.ended == (action == "retry")]
    parts = [found.part for found in store.parts_of(members) if found.part.kind == "job"]
    return _of_retry(store, parts) if action == "retry" else _of_ending(app, store, parts)


def _of_retry(store: PartStore, parts: Iterable[Part]) -> list[str]:
    asked = [part for part in parts if part.state in UNSUCCESSFUL and not part.deleted]
    Propagation(store).retry(asked)
    roots = [store.part(flow, 0) for flow in {part.flow for part in asked}]
    lacking = [root for root in roots if root.failed or root.cancelled]
    gone = [
        part
        for root in lacking
        for part in job_parts(store, root)
        if part.deleted and part.state in UNSUCCESSFUL
    ]
    warnings = []
    if gone:
        flows = {part.flow for part in gone}
        which = f"Flow {gone[0].flow}" if len(flows) == 1 else f"{len(flows):,} flows"
        warnings.append(
            f"{which} cannot succeed: {counted(len(gone))} that did not succeed can no "
            "longer be retried, having been deleted or pruned. Dispatch a flow again to run it all."
        )
    if stuck := sum(bool(part.state) for part in asked):
        warnings.append(
            f"{counted(stuck)} will stay cancelled, since an earlier job did not succeed."
        )
    return warnings


def _of_ending(app: Queuety, store: PartStore, parts: list[Part]) -> list[str]:
    changes = Propagation(store).end(Ending(part, "cancelled") for part in parts)
    ids = [part.job for cancelled in changes.cancelled.values() for part in cancelled]
    if not (queues := Counter(row.queue for row in stored_rows(app, ids))):
        return []
    return [f"This also cancels {counted(queues.total())} later in a flow: {by_queue(queues)}."]

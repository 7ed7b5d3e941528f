"""Says which of a flow's jobs cannot start until another has ended."""

import json
from collections.abc import Sequence

from queuety_core import JobRow, Transaction
from queuety_flows.part_store import PartStore
from queuety_flows.parts import WAITS_FOR, Part, part_id_in


def first_waiting_for(tx: Transaction, job: JobRow, others: Sequence[JobRow]) -> JobRow | None:
    """Return the first of `others` that waits for `job` in its flow, directly or not."""
    store = PartStore(lambda keys: {key: it for key in keys if (it := tx.peek(key))})
    if not (part := store.part_of(job.id, json.loads(job.meta or "{}"))):
        return None
    around = {each.parent: each for each in (part, *store.ancestors(part)) if each.number}
    for row in others:
        named = part_id_in(meta := json.loads(row.meta or "{}"))
        is_fellow = row.waits_for == WAITS_FOR and named and named.flow == part.flow
        if is_fellow and (other := store.part_of(row.id, meta)):
            later = next(each for each in (other, *store.ancestors(other)) if each.parent in around)
            if _leads_to(store, around[later.parent], later):
                return row
    return None


def _leads_to(store: PartStore, earlier: Part, later: Part) -> bool:
    """Both are members of one group, in which links lead only to higher numbers."""
    if store.parent(earlier).kind == "chain":
        return earlier.number < later.number
    seen, parts = {earlier.number}, [earlier]
    while parts and later.number not in seen:
        links = {number for found in store.links(parts, "before").values() for number in found}
        new = [number for number in links - seen if number <= later.number]
        seen.update(new)
        parts = store.parts(earlier.flow, new)
    return later.number in seen

"""Keeps a failed flow's jobs, and removes a flow's records once its last job has been deleted."""

from collections.abc import Sequence

from queuety_core import Change, Queuety, Transaction
from queuety_flows.part_store import PartStore, chunks, large_chunk_size
from queuety_flows.parts import TRASH, Part, PartId, part_id_in, part_key, prefix_of

_SWEEP = 2000
_PAUSE = 0.1


def kept(tx: Transaction, jobs: Sequence[Change]) -> list[int]:
    """Return the jobs whose flow has a failed job, since a retry of that one needs the others."""
    store = PartStore.locking(tx)
    flows = {job.id: part.flow for job in jobs if (part := part_id_in(job.meta))}
    roots = store.existing([PartId(flow, 0) for flow in set(flows.values())])
    roots = [root for root in roots if root.failed > root.deleted_failures]
    store.load(PartId(root.flow, root.failure or 1) for root in roots)
    failed = {root.flow for root in roots if _has_failure(store, root)}
    store.save(tx)
    return [job for job, flow in flows.items() if flow in failed]


def _has_failure(store: PartStore, root: Part) -> bool:
    """The root notes what was found, so that a large flow is not searched for each batch."""
    for numbers in ([root.failure or 1], *chunks(range(1, root.parts))):
        for part in store.existing([PartId(root.flow, number) for number in numbers]):
            if part.state == "failed" and part.kind == "job" and not part.deleted:
                root.failure = part.number
                return True
    root.deleted_failures = root.failed
    return False


def on_deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    store = PartStore.locking(tx)
    roots = {}
    for part, _ in store.parts_of(jobs):
        part.deleted = True
        roots[part.flow] = root = store.part(part.flow, 0)
        root.stored -= 1
    store.save(tx)
    for root in roots.values():
        remove_if_unused(tx, root)


def remove_if_unused(tx: Transaction, root: Part) -> None:
    if not root.stored:
        tx.remove(part_key(root.flow, 0))
        if _sweep(tx, root.flow):
            tx.set(TRASH + root.flow, True)


def empty_trash(app: Queuety) -> float | None:
    """Remove some more of a flow that was too large to remove at once."""
    if not (trash := list(app.scan(TRASH, limit=1))):
        return None

    def work(tx: Transaction) -> None:
        if tx.get(trash[0]) and not _sweep(tx, trash[0].removeprefix(TRASH)):
            tx.remove(trash[0])

    app.transact(work)
    return _PAUSE


def _sweep(tx: Transaction, flow: str) -> bool:
    """Remove a batch of the flow's cells, and return whether there may be more."""
    keys: list[str] = []
    # A scan also reads the values, and results may be large, so the keys come in small pages.
    while size := min(large_chunk_size(tx.app), _SWEEP - len(keys)):
        page = list(tx.scan(prefix_of(flow), after=keys[-1] if keys else "", limit=size))
        keys += page
        if len(page) < size:
            break
    for key in keys:
        tx.remove(key)
    return len(keys) == _SWEEP

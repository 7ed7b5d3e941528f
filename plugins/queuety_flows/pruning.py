"""Removes a flow's records once its last job has been deleted."""

from collections.abc import Sequence

from queuety_core import Change, Queuety, Transaction
from queuety_flows.part_store import PartStore, large_chunk_size
from queuety_flows.parts import TRASH, Part, part_key, prefix_of

_SWEEP = 2000
_PAUSE = 0.1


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

"""Lets another plugin dispatch a flow inside its own transaction, and wait for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from queuety_core import Queuety, Transaction
from queuety_flows import pruning
from queuety_flows.definitions import Flow
from queuety_flows.earlier_results import results_of_flow
from queuety_flows.flow_actions import jobs_of, retry_in
from queuety_flows.job_updates import ending_of
from queuety_flows.part_store import PartStore, chunks
from queuety_flows.parts import UNSUCCESSFUL, Part, PartId, part_id_in, part_key, part_prefix


@dataclass(frozen=True)
class OwnedFlow:
    """A flow that tells its owner when it ends, and keeps its results until it is released."""

    id: str

    @staticmethod
    def prepare(
        app: Queuety,
        flow: Flow,
        key: str,
        *,
        group: str | None,
        meta: Mapping[str, Any],
        needs: Sequence[str] = (),
        job: int = 0,
    ) -> Callable[[Transaction], str]:
        """Check a flow, and return a function that stores it and gives its id.

        When the flow ends, the cell `key` is set to its `ending` unless it exists, and is woken.
        `meta` is added to that of every job, even one from `app.prepare`, and so are the plugins
        that the owner `needs`. While `job` waits for the key, its progress follows the flow's.
        """
        from queuety_flows.plan import Owner, Plan

        return Plan(app, flow, {"group": group}, Owner(key, meta, needs, job)).store

    def ending(self, tx: Transaction) -> dict[str, str] | None:
        """Return the flow's `state` and a `reason`, or None if it has not ended."""
        root = Part.from_cell(self.id, 0, tx.peek(part_key(self.id, 0)))  # No lock: see `cancel`.
        return ending_of(root) if root.state else None

    def is_named_by(self, meta: Mapping[str, Any]) -> bool:
        """Whether a job with this `meta` says that it belongs to the flow."""
        return (part := part_id_in(meta)) is not None and part.flow == self.id

    def results(self) -> list[Any]:
        """In a running job, return what `results()` would in the flow's `then`."""
        return results_of_flow(self.id)

    def cancel(self, tx: Transaction, reason: str) -> None:
        """Cancel the jobs that have not ended."""
        # A worker locks a job and then its flow, so locking the flow first would deadlock.
        prefix = part_prefix(self.id)
        cells = tx.scan(prefix).items()
        parts = [Part.from_cell(self.id, int(key.removeprefix(prefix)), c) for key, c in cells]
        for chunk in chunks(sorted(p.job for p in parts if p.kind == "job" and not p.state)):
            tx.cancel(chunk, reason)

    def retry(self, tx: Transaction) -> bool:
        """Retry the unsuccessful jobs. If one has been deleted, retry none and return False."""
        store = PartStore.locking(tx)
        if any(part.deleted and part.state in UNSUCCESSFUL for part in jobs_of(store, self.id)):
            return False
        retry_in(tx, store, self.id)
        return True

    def release(self, tx: Transaction) -> None:
        """Give the flow up, once. From now on its records go with its last job."""
        store = PartStore.locking(tx)
        for root in store.existing([PartId(self.id, 0)]):
            root.owner, root.owner_job = None, 0
            root.stored -= 1
            store.save(tx)
            pruning.remove_if_unused(tx, root)

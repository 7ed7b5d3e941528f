"""The working state of one transaction: its cells, its gates and the changes to announce."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence

from queuety_core.model.records import Change
from queuety_core.model.rows import PARKED, Claim, Query
from queuety_core.protocols import Store
from queuety_core.storage.cells import Cells
from queuety_core.storage.limit_state import Gate


class Ledger:
    def __init__(
        self, store: Store, call_hook: Callable[["Ledger", str, list[Change]], None]
    ) -> None:
        self.store = store
        self.cells = Cells(store)
        self._call_hook = call_hook
        self._gates: dict[str, Gate] = {}
        self._gate_edits: list[tuple[str, Callable[[Gate], None]]] = []
        self._changes: deque[tuple[str, list[Change]]] = deque()

    def edit_gate(self, key: str, edit: Callable[[Gate], None]) -> None:
        """Note an edit for later, so that all the gates can be locked at once and in order."""
        self._gate_edits.append((key, edit))

    def gates(self, keys: Iterable[str]) -> dict[str, Gate]:
        """Lock the keys' gates and return them. Lock jobs' rows before calling this."""
        wanted = set(keys)
        edits, self._gate_edits = self._gate_edits, []
        if new := wanted.union(key for key, _ in edits).difference(self._gates):
            self.cells.lock(new)
            now = self.store.now()
            self._gates |= {key: Gate(self.cells, key, now) for key in new}
        for key, edit in edits:
            edit(self._gates[key])
        return {key: self._gates[key] for key in wanted}

    def superseded(self, claims: Sequence[Claim]) -> set[tuple[int, int]]:
        """Return the id and token of stale claims, if the batch has two claims on one job.

        A worker can claim a job again after losing it, while the old run still reports.
        """
        ids = {claim.id for claim in claims}
        if len(ids) == len(claims):
            return set()
        rows = self.store.select(Query(ids=list(ids), order="id"), lock="wait", bodies=False)
        return {claim[:2] for claim in claims} - {(row.id, row.token) for row in rows}

    def record(self, hook: str, changes: list[Change]) -> None:
        if changes:
            self._changes.append((hook, changes))

    def announce(self) -> None:
        """Call the hooks. They may end more jobs, which join the queue instead of recursing."""
        while self._changes:
            self._call_hook(self, *self._changes.popleft())

    def close(self) -> None:
        self.gates(())
        self.announce()
        self.gates(())
        for key, gate in sorted(self._gates.items()):
            if wanted := gate.to_wake():
                waiters = Query(statuses=PARKED, wait_keys=[key], order="priority", limit=wanted)
                gate.woke(self.store.wake(waiters), wanted)
            gate.save()
        self.cells.flush()

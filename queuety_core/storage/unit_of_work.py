"""The working state of one transaction."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

from queuety_core.model.records import Change
from queuety_core.protocols import Store
from queuety_core.storage.cells import Cells
from queuety_core.storage.limit_state import LimitState

ChangeHook: TypeAlias = Literal[
    "queuety_jobs_ended", "queuety_jobs_retried", "queuety_jobs_kept", "queuety_jobs_deleted"
]
CallHook: TypeAlias = Callable[["UnitOfWork", ChangeHook, list[Change]], Any]


class _LimitEdit(NamedTuple):
    key: str
    apply: Callable[[LimitState], None]


class _HookCall(NamedTuple):
    hook: ChangeHook
    changes: list[Change]


class UnitOfWork:
    """Gathers a transaction's changes to cells and limits, and the hook calls that it owes.

    Writing each change at once would take a statement apiece, and would lock keys in any order,
    which deadlocks. So changes are kept here, and `close` writes them together.
    """

    def __init__(self, store: Store, call_hook: CallHook) -> None:
        self.store = store
        self.cells = Cells(store)
        self._call_hook = call_hook
        self._limits: dict[str, LimitState] = {}
        self._limit_edits: list[_LimitEdit] = []
        self._hook_calls: deque[_HookCall] = deque()

    def edit_limit(self, key: str, edit: Callable[[LimitState], None]) -> None:
        """Note an edit for later, so that all the limits can be locked at once and in order."""
        self._limit_edits.append(_LimitEdit(key, edit))

    def limits(self, keys: Iterable[str]) -> dict[str, LimitState]:
        """Lock the keys' limits and return them. Lock jobs' rows before calling this."""
        wanted = set(keys)
        edits, self._limit_edits = self._limit_edits, []
        if new := wanted.union(edit.key for edit in edits).difference(self._limits):
            self.cells.lock(new)
            now = self.store.now()
            self._limits |= {key: LimitState(self.cells, key, now) for key in new}
        for edit in edits:
            edit.apply(self._limits[edit.key])
        return {key: self._limits[key] for key in wanted}

    def record(self, hook: ChangeHook, changes: list[Change]) -> None:
        """Note that plugins must hear of these changes before the transaction commits."""
        if changes:
            self._hook_calls.append(_HookCall(hook, changes))

    def kept(self, changes: list[Change]) -> set[int]:
        """Return the ids of those of the jobs that a plugin keeps from being pruned."""
        answers = self._call_hook(self, "queuety_jobs_kept", changes) if changes else ()
        return {job for ids in answers for job in ids}

    def call_hooks(self) -> None:
        """Tell the plugins. They may end more jobs, which join the queue instead of recursing."""
        while self._hook_calls:
            self._call_hook(self, *self._hook_calls.popleft())

    def close(self) -> None:
        """Call the hooks, wake the jobs that limits have room for, and write the cells."""
        self.limits(())
        self.call_hooks()
        self.limits(())
        for _, limit in sorted(self._limits.items()):
            limit.wake_waiters(self.store)
            limit.save()
        self.cells.flush()

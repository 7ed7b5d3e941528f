"""The working state of one transaction."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from queuety_core.base.errors import ConfigError
from queuety_core.model.needs import missing_plugin, refuse_missing
from queuety_core.model.records import Change
from queuety_core.model.rows import ClaimKey, JobRow, Query
from queuety_core.protocols import Store
from queuety_core.storage.cells import Cells

ChangeHook: TypeAlias = Literal[
    "queuety_jobs_ended", "queuety_jobs_retried", "queuety_jobs_kept", "queuety_jobs_deleted"
]
CallHook: TypeAlias = Callable[["UnitOfWork", ChangeHook, list[Change]], Any]


class KeyEvent(NamedTuple):
    """What has become of a key that a plugin keeps."""

    kind: Literal["parked", "left", "ran", "released", "expired"]
    """A job began to wait for it; one that it woke left unstarted, or ran; a claim that had it
    among its `holds` ended; or its cell expired."""
    key: str
    row: JobRow | None = None
    claim: ClaimKey | None = None


class Keeper:
    """A plugin's state in one transaction, for keys whose waiting jobs only that plugin wakes."""

    def notice(self, events: Sequence[KeyEvent]) -> None:
        """Take note, but lock nothing yet: jobs' rows may be locked after this."""

    def lock(self) -> None:
        """Lock the cells that it will write. This comes before the hooks lock theirs."""

    def close(self) -> None:
        """Wake jobs and write cells. This comes after the hooks."""


Keepers: TypeAlias = Mapping[str, Callable[["UnitOfWork"], Keeper]]


class UnitOfWork:
    """Gathers a transaction's changes to cells, and the hook calls that it owes.

    Writing each change at once would take a statement apiece, and would lock keys in any order,
    which deadlocks. So changes are kept here, and `close` writes them together.
    """

    def __init__(
        self, store: Store, call_hook: CallHook, keepers: Keepers, plugins: Collection[str]
    ) -> None:
        self.store = store
        self.plugins = plugins
        """The names of those that are loaded."""
        self.cells = Cells(store)
        self.is_joined = False
        self.parts: dict[object, Any] = {}
        self.stands: dict[ClaimKey, bool] = {}
        """Whether each claim stood when the transaction's opening locked its row."""
        self.were_done: set[int] = set()
        """The jobs whose outcome was not stored, because they were done already."""
        self._call_hook = call_hook
        self._keepers = keepers
        self._hook_calls: deque[tuple[ChangeHook, list[Change]]] = deque()

    def claimed(self, claims: Collection[ClaimKey]) -> set[ClaimKey]:
        """Lock the jobs, so that no rescue can follow, and return the claims that still stand."""
        unknown = {claim for claim in claims if claim not in self.stands}
        query = Query(ids=[claim.id for claim in unknown], order="id")
        rows = self.store.select(query, lock="wait", bodies=False) if unknown else []
        running = {ClaimKey(row.id, row.token or 0) for row in rows if row.status == "processing"}
        return (running & unknown) | set(filter(self.stands.get, claims))

    def is_kept(self, key: str | None) -> bool:
        return key is not None and key.startswith(tuple(self._keepers))

    def notice(self, events: Sequence[KeyEvent]) -> None:
        """Tell the keepers of the events' keys."""
        left = len(events)
        for prefix, keeper_of in self._keepers.items():
            if theirs := [event for event in events if event.key.startswith(prefix)]:
                keeper_of(self).notice(theirs)
                left -= len(theirs)
        if left > 0:
            raise ConfigError(
                "A job holds a key whose plugin is not loaded here, so it cannot end."
            )

    def record(self, hook: ChangeHook, changes: list[Change]) -> None:
        """Note that plugins must hear of these changes before the transaction commits."""
        if changes:
            refuse_missing(changes, self.plugins)
            self._hook_calls.append((hook, changes))

    def kept(self, changes: list[Change]) -> set[int]:
        """Return the ids of those of the jobs that a plugin keeps, or that need a missing one."""
        kept = {j.id for j in changes if j.options and missing_plugin(j.options, self.plugins)}
        asked = [job for job in changes if job.id not in kept]
        return kept.union(*self._call_hook(self, "queuety_jobs_kept", asked) if asked else ())

    def call_hooks(self) -> None:
        """Tell the plugins. They may end more jobs, which join the queue instead of recursing."""
        while self._hook_calls:
            self._call_hook(self, *self._hook_calls.popleft())

    def lock_kept(self) -> None:
        for keeper in self._open_keepers():
            keeper.lock()

    def close(self) -> None:
        self.lock_kept()
        self.call_hooks()
        for keeper in self._open_keepers():
            keeper.close()
        self.cells.flush()

    def _open_keepers(self) -> list[Keeper]:
        return [part for part in self.parts.values() if isinstance(part, Keeper)]

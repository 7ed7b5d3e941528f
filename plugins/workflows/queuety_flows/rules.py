"""The rules of a flow: what follows when a part ends, or is retried.

Nothing here touches a job. It changes parts, and lists what must be done to jobs to match.
Recursion would overflow the stack on a long chain, so changes spread breadth first, in waves.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from queuety_flows.part_store import PartStore
from queuety_flows.parts import SUCCESSFUL, UNSUCCESSFUL, Part, PartId, describe


@dataclass
class JobChanges:
    """What must be done to jobs so that they match the parts that changed."""

    released: list[Part] = field(default_factory=list)
    """Parts whose turn has come."""
    cancelled: dict[str, list[Part]] = field(default_factory=lambda: defaultdict(list))
    """Jobs that can no longer run, by the reason."""
    retried: list[Part] = field(default_factory=list)
    """Jobs that had ended, and are to run again."""
    closed: list[Part] = field(default_factory=list)
    """Groups whose members have now all ended."""
    reopened: list[Part] = field(default_factory=list)


class Ending(NamedTuple):
    """A part, and the state that it has ended in."""

    part: Part
    state: str


class _StateChange(NamedTuple):
    """A part whose new state its group and its dependents have yet to be told of."""

    part: Part
    old: str | None
    cause: Part
    """The part whose ending began this, which is the one to name in a reason."""


class Propagation:
    """Carries endings or retries through a flow, to the groups and dependents that they affect."""

    def __init__(self, store: PartStore) -> None:
        self._store = store
        self._queue: list[_StateChange] = []
        self._job_changes = JobChanges()

    def end(self, endings: Iterable[Ending]) -> JobChanges:
        """Record that parts have ended. One that the flow itself cancelled is recorded already."""
        for part, state in endings:
            if not part.state:
                self._set_state(part, state, part)
        return self._propagate()

    def retry(self, parts: Iterable[Part]) -> JobChanges:
        """Reopen unsuccessful jobs that can run now, and those cancelled because of them."""
        for part in parts:
            part.follows = True
            self._retry_if_unblocked(part)
        return self._propagate()

    def _set_state(self, part: Part, state: str | None, cause: Part) -> None:
        self._queue.append(_StateChange(part, part.state, cause))
        part.state = state
        if part.kind != "job":
            (self._job_changes.closed if state else self._job_changes.reopened).append(part)

    def _propagate(self) -> JobChanges:
        while self._queue:
            wave, self._queue = [change for change in self._queue if change.part.number], []
            self._store.load(PartId(change.part.flow, change.part.parent) for change in wave)
            for change in wave:
                if change.part.state not in SUCCESSFUL:
                    self._store.prefetch_chain(change.part, "before")
            dependents = self._store.linked([change.part for change in wave], "before")
            for change in wave:
                self._update_group(change)
                for dependent in dependents[change.part]:
                    self._update_dependent(dependent, change)
        return self._job_changes

    def _update_group(self, change: _StateChange) -> None:
        part, group = change.part, self._store.parent(change.part)
        state, step = (part.state, 1) if part.state else (str(change.old), -1)
        for around in self._store.ancestors(part) if part.kind == "job" else ():
            setattr(around, state, getattr(around, state) + step)
        group.open -= step
        group.bad += step * (state in UNSUCCESSFUL)
        if not group.open:
            ending = "failed" if group.failed else "cancelled" if group.bad else "done"
            self._set_state(group, ending, change.cause if state in UNSUCCESSFUL else group)
        elif group.state:
            self._set_state(group, None, group)

    def _update_dependent(self, dependent: Part, change: _StateChange) -> None:
        if change.part.state in SUCCESSFUL:
            dependent.unmet -= 1
            if not dependent.unmet:
                self._job_changes.released.append(dependent)
                self._release(dependent)
        elif change.part.state:
            self._block(dependent, change.cause)
        else:
            self._unblock(dependent)

    def _release(self, part: Part) -> None:
        part.unmet = 0
        if part.size:
            for member in self._store.first_members(part):
                self._release(member)
        elif part.kind != "job":
            self._set_state(part, "done", part)

    def _block(self, part: Part, cause: Part) -> None:
        part.broken += 1
        if part.broken > 1:
            return
        if part.size:
            for member in self._store.first_members(part):
                self._block(member, cause)
        elif not part.state:
            part.follows = True
            self._set_state(part, "cancelled", cause)
            if part.kind == "job":
                fate = "failed" if cause.state == "failed" else "was cancelled"
                reason = f"It waited for {describe(cause)}, which {fate}."
                self._job_changes.cancelled[reason].append(part)

    def _unblock(self, part: Part) -> None:
        part.broken -= 1
        if not part.size:
            self._retry_if_unblocked(part)
        elif not part.broken:
            for member in self._store.first_members(part):
                self._unblock(member)

    def _retry_if_unblocked(self, part: Part) -> None:
        if part.follows and not part.broken and not part.deleted:
            part.follows = False
            self._set_state(part, None, part)
            if part.kind == "job":
                self._job_changes.retried.append(part)

"""A parent's side of `child`: it pushes the child once, and reads how that ended."""

from dataclasses import replace
from typing import Any, NamedTuple

import queuety_flows
from queuety_core import ENDED, Fail, PayloadError, StoredValue, Transaction, Wait, current
from queuety_durable import child_endings, child_work
from queuety_durable.cells import (
    TIMED_OUT,
    UNSTORED,
    ChildEnding,
    ChildEntry,
    ChildId,
    Records,
    header_key,
    lock_header,
)
from queuety_durable.errors import ChildFailed
from queuety_durable.own_sequence import refuse_deadlock

_FATES = {
    "failed": "failed",
    "skipped": "was skipped",
    "cancelled": "was cancelled",
    TIMED_OUT: "did not end in time",
    UNSTORED: "is done, but its result was not stored or cannot be read",
}


class ChildStatus(NamedTuple):
    """What a parent's cells say of one child."""

    id: ChildId
    entry: ChildEntry
    ending: ChildEnding | None
    result: dict[str, Any] | None
    """Its cell. A job that returned None leaves none."""

    def must_restart(self, retries: int) -> bool:
        """Whether the parent, with this count of retries, is owed another try of the child."""
        state = self.ending.state if self.ending else None
        if self.entry.retries < retries:
            return state != "done"
        return self.entry.owes_retry and state in ENDED and state != "done"

    def value(self, now: float) -> Any:
        """Return the child's result, or raise `ChildFailed`, or `Wait` if it has not ended."""
        if self.ending is None:
            left = None if self.entry.until is None else max(self.entry.until - now, 0)
            reason = f"It is waiting for its {self._label}."
            raise Wait(self.id.key("ending"), reason, left, waits_for="child")
        if self.ending.state != "done":
            raise self._failure(self.ending)
        try:
            return self._read_result()
        except (Fail, PayloadError) as error:
            raise self._failure(ChildEnding(UNSTORED, str(error))) from None

    def _read_result(self) -> Any:
        if self.entry.flow:
            return queuety_flows.OwnedFlow(self.entry.flow).results()
        if self.result is None:
            return None
        stored = StoredValue.from_cell(self.result)
        return current().app.decode(stored, "Its result", returned_by=self.entry.job_name)

    @property
    def _label(self) -> str:
        work = f"flow {self.entry.flow}" if self.entry.flow else f"job {self.entry.job}"
        return f'child "{self.id.name}" ({work})'

    def _failure(self, ending: ChildEnding) -> ChildFailed:
        message = f"The {self._label} {_FATES[ending.state]}. {ending.reason}"
        error = ChildFailed(message.rstrip())
        error.name, error.state = self.id.name, ending.state
        error.job_id, error.flow_id = self.entry.job, self.entry.flow
        return error


def status_in(records: Records, child: ChildId) -> ChildStatus | None:
    if entry := records.children.get(child.name):
        ending, result = records.endings.get(child.name), records.results.get(child.name)
        return ChildStatus(child, entry, ending, result)
    return None


def start(
    tx: Transaction, child: ChildId, push: child_work.Push, timeout: float | None
) -> ChildStatus:
    """Push a new child, or restart one for a parent that has been retried."""
    header, old = lock_header(tx, child.parent), _lock(tx, child)
    until = None if timeout is None else tx.now + timeout
    if old is None:
        entry = ChildEntry(header.entries + 1, tx.now, until, header.retries, *push(tx))
        tx.set(header_key(child.parent), replace(header, entries=entry.number, has_children=True))
    elif old.must_restart(header.retries):
        entry = replace(old.entry, at=tx.now, until=until, retries=header.retries, owes_retry=False)
        entry = _restart(tx, child, entry, push)
        tx.set(header_key(child.parent), replace(header, has_children=True))
    else:
        return old
    refuse_deadlock(tx, child)
    tx.set(child.key("child"), entry)
    child_endings.set_timer(tx, child, entry)
    return _status(tx, child, entry)


def time_out(tx: Transaction, child: ChildId, entry: ChildEntry) -> ChildStatus:
    """Do what the child's timer would, for a parent that has woken before it."""
    child_endings.catch_up(child, tx)
    return _status(tx, child, entry)


def _restart(
    tx: Transaction, child: ChildId, entry: ChildEntry, push: child_work.Push
) -> ChildEntry:
    outcome = child_work.outcome_now(tx, entry)
    tx.remove(child.key("ending"))
    if outcome is None:
        # It may be on its way to being cancelled for the parent's earlier failure.
        return replace(entry, owes_retry=True)
    if outcome.ending.state == "done":
        child_endings.store(tx, child, outcome)
    elif not child_work.retry(tx, entry):
        child_work.release(tx, entry)
        return replace(entry, **push(tx)._asdict())
    return entry


def _lock(tx: Transaction, child: ChildId) -> ChildStatus | None:
    stored = tx.get_many([child.key("child"), child.key("ending")]).get(child.key("child"))
    return _status(tx, child, ChildEntry(**stored)) if stored else None


def _status(tx: Transaction, child: ChildId, entry: ChildEntry) -> ChildStatus:
    if stored := tx.get(child.key("ending")):
        return ChildStatus(child, entry, ChildEnding(**stored), tx.get(child.key("result")))
    return ChildStatus(child, entry, None, None)

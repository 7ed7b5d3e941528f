"""Parks the jobs that are not first in their lines, and lets each go when its turn comes.

A job can wait for only one thing. One that waits for its flow is left to that, and asks before it
runs whether its turn has come too.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from queuety_core import (
    PENDING,
    Change,
    Keeper,
    KeyEvent,
    NewJob,
    Query,
    Transaction,
    Wait,
    current,
)
from queuety_sequences import arrivals
from queuety_sequences.lines import ANCHOR, PREFIX, Lines, Member, line_of
from queuety_sequences.options import ASKS, detail_in, sequence_in, with_key

WAITS_FOR = "sequence"
NOTE = "It is waiting for the earlier jobs of its sequence."

_TURN = f"{PREFIX}turn:"
"""With the id of a job that asks: what it waits for, and a cell once its turn has come."""


def parking(line: str) -> dict[str, Any]:
    return {"status": "waiting", "wait_key": line, "waits_for": WAITS_FOR, "note": NOTE}


def open_lines(tx: Transaction, members: Sequence[Member], also: Sequence[str] = ()) -> Lines:
    """Lock the members' lines, and move in the jobs that have arrived for them."""
    lines = Lines(tx, members, also)
    _move_in(tx, lines, members)
    return lines


def _move_in(tx: Transaction, lines: Lines, members: Sequence[Member]) -> None:
    if tx.is_joined:
        tx.cells.flush()  # This very transaction may have left some.
    if cells := [*arrivals.cells_for(tx.store, (line for line, _ in members))]:
        arrived = [member for cell in cells for member in arrivals.members_in(cell)]
        idle = {line for line, _ in arrived if not lines.first(line)}
        lines.append(arrived)
        lines.save()
        for cell in cells:
            tx.remove(cell.key)
        tx.cells.flush()  # Or the next scan would find them again.
        _let_go(tx, [job for line, job in arrived if line in idle and job == lines.first(line)])


class Arrivals(Keeper):
    """Opens the lines for which a worker has found arrivals."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._lines: set[str] = set()

    def notice(self, events: Sequence[KeyEvent]) -> None:
        self._lines.update(arrivals.line_in(event.key) for event in events if event.kind != "ran")

    def close(self) -> None:
        open_lines(self._tx, [(line, ANCHOR) for line in self._lines])


def on_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    members = [_member(job.options, job.id) for job in jobs]
    lines = Lines(tx, members, ())
    if not all(map(lines.has, members)):  # Otherwise any arrivals can wait for their timer.
        _move_in(tx, lines, members)
    firsts = {line: lines.first(line) for line, _ in members}
    lines.remove(members)
    lines.save()
    _let_go(tx, [new for line, old in firsts.items() if (new := lines.first(line)) and new != old])
    for job in jobs:
        if detail_in(job.options, ASKS):
            tx.remove(f"{_TURN}{job.id}")


def on_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    """Put the jobs at the ends of their lines.

    One that waits for something else joins only when it asks. A flow's jobs are retried in any
    order, and none may stand ahead of one that it waits for.
    """
    changes: dict[int, dict[str, Any]] = {}
    members = []
    for row in tx.select(Query(ids=[job.id for job in jobs], order="id")):
        if row.status == "waiting":
            job = NewJob("", row.name, options_json=row.options_json)
            job = with_key(job, str(sequence_in(row.options)), **{ASKS: True})
            changes[row.id] = {"options_json": job.options_json}
        elif row.status in PENDING:
            members.append(_member(row.options, row.id))
    lines = open_lines(tx, members)
    lines.append(members)
    lines.save()
    tx.update(changes | {job: parking(line) for line, job in members if lines.first(line) != job})


class AskForTurn:
    """Parks a job that was woken by something else, until its turn comes."""

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        run = current()
        if detail_in(run.options, ASKS):
            turn, member = f"{_TURN}{run.id}", _member(run.options, run.id)
            if not (run.read(turn) or run.transact(lambda tx: _ask(tx, member))):
                raise Wait(turn, NOTE, waits_for=WAITS_FOR)
        return next(job)


def _ask(tx: Transaction, member: Member) -> bool:
    lines = open_lines(tx, [member])
    if not lines.has(member):
        lines.append([member])
        lines.save()
    line, job = member
    return lines.first(line) == job


def _let_go(tx: Transaction, ids: Collection[int]) -> None:
    """Each job keeps its own time, which `wake` would not."""
    rows = tx.select(Query(ids=[*ids], order="id"), lock=True) if ids else []
    now, due = tx.now, []
    for row in rows:
        if row.status == "waiting" and row.waits_for == WAITS_FOR:
            due.append((row.id, "delayed" if row.available_at > now else "ready", None, None, None))
        if ASKS in (row.options_json or "") and detail_in(row.options, ASKS):
            tx.set(f"{_TURN}{row.id}", True)  # It may have been refused, and be yet to park.
    if due:
        tx.store.update(["status", "wait_key", "waits_for", "note"], due)


def _member(options: Mapping[str, Any], job: int) -> Member:
    return line_of(str(sequence_in(options))), job

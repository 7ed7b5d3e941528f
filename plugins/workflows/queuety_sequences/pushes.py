"""Stores jobs that have keys, each at the end of its line."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from queuety_core import NewJob, Transaction
from queuety_expiry import deadline_of, expiring
from queuety_sequences import arrivals
from queuety_sequences.endings import Endings
from queuety_sequences.lines import ANCHOR, line_of
from queuety_sequences.options import AFTER, ASKS, PLUGIN, detail_in, sequence_in, with_key
from queuety_sequences.turns import open_lines, parking


class _Joining(NamedTuple):
    place: int
    """Where the job is in its batch."""
    key: str
    line: str
    after: int


def sequences_joined(tx: Transaction) -> set[str]:
    """Return the keys of the jobs that this transaction has pushed so far."""
    return tx.part(_no_keys)


def around_push(
    tx: Transaction, jobs: Sequence[NewJob], insert: Callable[[Sequence[NewJob]], list[int]]
) -> list[int]:
    joining = [
        _Joining(place, key, line_of(key), detail_in(options, AFTER) or ANCHOR)
        for place, job in enumerate(jobs)
        if (key := sequence_in(options := job.options))
    ]
    sequences_joined(tx).update(each.key for each in joining)
    # What an ending pushes, such as a callback, must not keep a worker waiting at a door.
    doors = [] if tx.part(Endings).have_begun else [arrivals.door_of(it.line) for it in joining]
    # One call takes every lock in order, so two batches cannot deadlock. It comes before the
    # insert, so that ids rise along a line.
    if doors and tx.is_joined and not tx.app.driver.single_writer:
        tx.cells.lock(doors)
        ids = insert(_as_stored(jobs, joining, {each.line for each in joining}, tx.now))
        arrivals.leave(tx, [(each.line, ids[each.place]) for each in joining])
        return ids
    lines = open_lines(tx, [(each.line, each.after) for each in joining], doors)
    taken = {each.line for each in joining if lines.first(each.line)}
    ids = insert(_as_stored(jobs, joining, taken, tx.now))
    last = []
    for place, _, line, after in joining:
        if after and lines.has((line, after)):
            lines.insert((line, ids[place]), after=after)
        else:
            last.append((line, ids[place]))
    lines.append(last)
    lines.save()
    return ids


def _as_stored(
    jobs: Sequence[NewJob], joining: Sequence[_Joining], taken: set[str], now: float
) -> list[NewJob]:
    """`taken` has the lines in which even the first of these jobs must wait."""
    stored = [*jobs]
    for place, key, line, after in joining:
        job = (with_key(jobs[place], key) if after else jobs[place]).needing(PLUGIN)
        stored[place] = _as_follower(job, key, line, now) if line in taken else job
        taken.add(line)
    return stored


def _as_follower(job: NewJob, key: str, line: str, now: float) -> NewJob:
    if job.status == "waiting":
        return with_key(job, key, **{ASKS: True})
    columns = parking(line)
    if "expires" in job.options:
        # Left as a duration, a parked job's expiry would count from its turn.
        due = now + job.delay if job.at is None else job.at
        columns |= expiring(job, deadline_of(job, due))
    return job._replace(**columns)


def _no_keys(tx: Transaction) -> set[str]:
    return set()

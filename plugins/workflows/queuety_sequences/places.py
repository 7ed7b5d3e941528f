"""Says where a job stands in its sequence."""

from dataclasses import dataclass

from queuety_core import JobNotFound, JobRow, Query, Queuety, Transaction, as_id
from queuety_sequences import arrivals
from queuety_sequences.lines import ANCHOR, Link, line_of
from queuety_sequences.options import sequence_in
from queuety_sequences.turns import WAITS_FOR

_MOST_READ = 1000


@dataclass(frozen=True)
class SequencePlace:
    """A job's place in its sequence, as it was when it was read."""

    key: str
    position: int
    """1 for the job whose turn it is."""
    length: int
    first: int
    """The id of the job whose turn it is."""


def place_in_sequence(app: Queuety, id: int) -> SequencePlace | None:
    """Return a job's place, or None if it stands in no sequence. This reads its whole line."""
    if not (rows := app.select(Query(ids=[as_id(id)]))):
        raise JobNotFound(f"There is no job {id}.")
    if (key := sequence_in(rows[0].options)) is None:
        return None
    line = line_of(key)
    arrived = _arrived(app, line)  # First, since they may move into the line meanwhile.
    links = {int(cell.removeprefix(line)): Link(*it) for cell, it in app.scan(line).items()}
    anchor = links.pop(ANCHOR, Link())
    arrived = [job for job in arrived if job not in links]
    length, position, job = len(links) + len(arrived), 1, rows[0].id
    if job in arrived:
        position = len(links) + arrived.index(job) + 1
        return SequencePlace(key, position, length, anchor.after or arrived[0])
    if job not in links:
        return None
    # A long line is read in pages, and may move on between them.
    while job != anchor.after and (before := links.pop(job).before) in links:
        position, job = position + 1, before
    return SequencePlace(key, position, length, job)


def jobs_in_sequence(tx: Transaction, key: str) -> list[int]:
    """Return the rising ids of the jobs in a sequence, or of some if it is long."""
    line = line_of(key)
    return sorted({int(it.removeprefix(line)) for it in tx.scan(line, limit=_MOST_READ)} - {ANCHOR})


def explain_wait(app: Queuety, row: JobRow) -> str | None:
    line = line_of(str(sequence_in(row.options)))
    anchor = app.read(f"{line}{ANCHOR}")
    for first in [Link(*anchor).after] if anchor else _arrived(app, line):
        return f"It is waiting in its sequence, where it is the turn of job {first}."
    return None


def overdue(app: Queuety) -> list[JobRow]:
    """Return the jobs that have arrived at empty lines, and lack only a worker to let them go."""
    cells = app.driver.scan_cells(arrivals.ARRIVED, limit=_MOST_READ)
    firsts = dict(arrivals.members_in(cell)[0] for cell in reversed(cells))
    busy = app.read_many(f"{line}{ANCHOR}" for line in firsts)
    if not (ids := [job for line, job in firsts.items() if f"{line}{ANCHOR}" not in busy]):
        return []
    rows = app.select(Query(ids=ids, statuses=["waiting"], available_by=app.now()))
    return [row for row in rows if row.waits_for == WAITS_FOR]


def _arrived(app: Queuety, line: str) -> list[int]:
    cells = arrivals.cells_for(app.driver, [line])
    return [job for cell in cells for _, job in arrivals.members_in(cell)]

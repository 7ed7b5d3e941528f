"""Says where a job stands in its sequence."""

from dataclasses import dataclass

from queuety_core import JobNotFound, JobRow, Query, Queuety, as_id
from queuety_sequences.lines import ANCHOR, Link, line_of
from queuety_sequences.options import sequence_in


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
    links = {int(cell.removeprefix(line)): Link(*it) for cell, it in app.scan(line).items()}
    anchor = links.pop(ANCHOR, None)
    if anchor is None or id not in links:
        return None
    length, position, job = len(links), 1, rows[0].id
    # A long line is read in pages, and may move on between them.
    while job != anchor.after and (before := links.pop(job).before) in links:
        position, job = position + 1, before
    return SequencePlace(key, position, length, job)


def explain_wait(app: Queuety, row: JobRow) -> str | None:
    key = str(sequence_in(row.options))
    if anchor := app.read(f"{line_of(key)}{ANCHOR}"):
        first = Link(*anchor).after
        return f'It is waiting in the sequence "{key}", where it is the turn of job {first}.'
    return None

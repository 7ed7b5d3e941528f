"""Checks a copy, by reading both databases again."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from queuety_copy.pages import JobPage, cell_pages, job_pages
from queuety_core import AttemptRow, Cell, JobRow, QueuetyError, Store

Row = TypeVar("Row", JobRow, AttemptRow, Cell)


def compare_jobs(source: Store, target: Store, advance: Callable[[int], None]) -> None:
    after = 0
    for page in job_pages(source):
        copied = JobPage.read(target, after, len(page.rows))
        _compare(page.rows, copied.rows, "job {}")
        _compare(page.attempts, copied.attempts, "the history of job {}")
        after = page.rows[-1].id
        advance(len(page.rows))
    _compare([], JobPage.read(target, after, 1).rows, "job {}")


def compare_cells(source: Store, target: Store, advance: Callable[[int], None]) -> None:
    after = ""
    for cells in cell_pages(source):
        _compare(cells, target.scan_cells("", after=after, limit=len(cells)), 'the cell "{}"')
        after = cells[-1].key
        advance(len(cells))
    _compare([], target.scan_cells("", after=after, limit=1), 'the cell "{}"')


def _compare(originals: Sequence[Row], copies: Sequence[Row], subject: str) -> None:
    """Raise at the first difference. A row's first field is its key, which fills `subject`."""
    if originals == copies:
        return
    for original, copy in itertools.zip_longest(originals, copies):
        if original is None or copy is None or original[0] != copy[0]:
            key = min(row[0] for row in (original, copy) if row is not None)
            raise _mismatch(f"{subject.format(key)} is not the same in both")
        for name, *values in zip(original._fields, original, copy, strict=True):
            if not _is_same(*values):
                raise _mismatch(f"{subject.format(original[0])} has another {name}")


def _is_same(original: Any, copy: Any) -> bool:
    if isinstance(original, float) and isinstance(copy, float):
        # A database that reads a float from text may round its last bit another way.
        return math.isclose(original, copy, rel_tol=1e-15)
    return bool(original == copy)


def _mismatch(detail: str) -> QueuetyError:
    return QueuetyError(
        f"The copy differs from its source: {detail}. Is a program still using the source?"
    )

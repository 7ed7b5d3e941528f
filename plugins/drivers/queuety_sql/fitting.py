"""Keeps a `select` within its `most_bytes`, by reading the jobs' sizes before the jobs."""

from collections.abc import Callable, Iterable, Sequence

from queuety_core import JobRow, Query


def rows_within(
    most_bytes: int, sizes: Iterable[Sequence[int]], select: Callable[[Query], list[JobRow]]
) -> list[JobRow]:
    """Given locked jobs' ids and sizes, return their rows up to the one that fills the room."""
    ids = []
    for job, size in sizes:
        ids.append(job)
        if (most_bytes := most_bytes - size) <= 0:
            break
    rows = {row.id: row for row in select(Query(ids=ids))} if ids else {}
    return [rows[job] for job in ids]

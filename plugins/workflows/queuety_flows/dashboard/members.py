"""Finds a flow's jobs without reading their payloads, which may be large."""

from collections.abc import Iterator

from queuety_core import JobRow, Query, Queuety
from queuety_flows.part_store import PartStore, chunks
from queuety_flows.parts import Part

_BATCH = 500


def job_parts(
    store: PartStore, root: Part, most: int | None = None, *, aside: bool = False
) -> Iterator[Part]:
    """Yield the jobs among the flow's first `most` parts, and with `aside` its failed callbacks."""
    for numbers in chunks(range(1, root.parts)[:most], _BATCH):
        parts = store.parts(root.flow, numbers)
        yield from (part for part in parts if part.kind == "job" or (aside and part.failed_aside))


def stored_rows(app: Queuety, ids: list[int]) -> Iterator[JobRow]:
    for chunk in chunks(sorted(ids), _BATCH):
        yield from app.select(Query(ids=chunk, order="id"))

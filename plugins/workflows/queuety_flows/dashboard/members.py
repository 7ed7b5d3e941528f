"""Finds a flow's jobs without reading their payloads, which may be large."""

from collections.abc import Iterator

from queuety_core import JobRow, Query, Queuety
from queuety_flows.part_store import PartStore, chunks
from queuety_flows.parts import Part

_BATCH = 500


def job_parts(store: PartStore, root: Part, most: int | None = None) -> Iterator[Part]:
    """Yield the parts that are jobs, from among the flow's first `most` parts."""
    for numbers in chunks(range(1, root.parts)[:most], _BATCH):
        yield from (part for part in store.parts(root.flow, numbers) if part.kind == "job")


def stored_rows(app: Queuety, ids: list[int]) -> Iterator[JobRow]:
    for chunk in chunks(sorted(ids), _BATCH):
        yield from app.select(Query(ids=chunk, order="id"))

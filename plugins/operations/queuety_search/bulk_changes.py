"""Applies an action to all the jobs that match a search, a few at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from queuety_core.model.rows import Query
from queuety_core.protocols import Store
from queuety_core.storage.search import Search

_BATCH = 500


def in_batches(
    store: Store,
    search: Search,
    act: Callable[[dict[int, float]], list[int]],
    dry_run: bool,
    on_progress: Callable[[int, int], None] | None,
) -> int:
    """Call `act` with small batches of the matching jobs, and return how many it changed.

    Each id comes with its place in the whole, from 0 to 1. Jobs pushed meanwhile are left alone.
    """
    newest = store.select(Query(order="newest", limit=1), bodies=False)
    search = search.where(before=newest[0].id + 1 if newest else 0)
    if search.reads_jobs:
        found = sorted(row.id for row in search.rows())
        total, batches = len(found), _still_matching(search, found)
    else:
        total = sum(store.count(search.query, ["status"]).values())
        batches = _selected(store, search.query)
    if dry_run or not total:
        return total
    seen = changed = 0
    for ids in batches:
        changed += len(act({job: min(1, (seen + n) / total) for n, job in enumerate(ids)}))
        seen += len(ids)
        if on_progress:
            on_progress(min(seen, total), total)
    return changed


def _selected(store: Store, query: Query) -> Iterator[list[int]]:
    page = replace(query, order="id", limit=_BATCH)
    while rows := store.select(page, bodies=False):
        yield [row.id for row in rows]
        page = replace(page, after=rows[-1].id)


def _still_matching(search: Search, ids: list[int]) -> Iterator[list[int]]:
    """Match each batch again, since a job's state or payload may have changed by its turn."""
    for start in range(0, len(ids), _BATCH):
        if rows := list(search.where(ids=ids[start : start + _BATCH]).rows()):
            yield [row.id for row in reversed(rows)]

"""Applies an action to all the jobs that match a search, a few at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Unpack

from queuety_core import ENDED, LIVE, PENDING, Duration, Query, Queuety, Transaction, as_seconds
from queuety_search.records import Filters
from queuety_search.search import Search

_BATCH = 500

_OnProgress = Callable[[int, int], None]


def retry_many(
    app: Queuety,
    *,
    all: bool = False,
    spread: Duration = 0,
    dry_run: bool = False,
    on_progress: _OnProgress | None = None,
    **filters: Unpack[Filters],
) -> int:
    seconds = as_seconds(spread, "spread")

    def retry(places: dict[int, float]) -> list[int]:
        delays = {job: place * seconds for job, place in places.items()}
        return app.transact(lambda tx: tx.retry([*delays], delays=delays), detached=True)

    search = Search.to_change(app, filters, all=all).to_retry()
    return _in_batches(app, search, retry, dry_run, on_progress)


def cancel_many(
    app: Queuety,
    *,
    all: bool = False,
    dry_run: bool = False,
    on_progress: _OnProgress | None = None,
    **filters: Unpack[Filters],
) -> int:
    search = Search.to_change(app, filters, all=all).among(LIVE)
    cancel = partial(_alone, app, search, Transaction.cancel)
    return _in_batches(app, search, cancel, dry_run, on_progress)


def delete_many(
    app: Queuety,
    *,
    all: bool = False,
    dry_run: bool = False,
    on_progress: _OnProgress | None = None,
    **filters: Unpack[Filters],
) -> int:
    search = Search.to_change(app, filters, all=all).among((*PENDING, *ENDED))
    delete = partial(_alone, app, search, Transaction.delete)
    return _in_batches(app, search, delete, dry_run, on_progress)


def _alone(
    app: Queuety,
    search: Search,
    change: Callable[[Transaction, list[int]], list[int]],
    ids: Iterable[int],
) -> list[int]:
    """Leave out a job whose state no longer matches: a worker may have run it in the meantime."""

    def work(tx: Transaction) -> list[int]:
        rows = tx.select(Query(ids=[*ids], order="id"), lock=True)
        return change(tx, [row.id for row in rows if row.status in (search.query.statuses or ())])

    return app.transact(work, exclusive=True)


def _in_batches(
    app: Queuety,
    search: Search,
    act: Callable[[dict[int, float]], list[int]],
    dry_run: bool,
    on_progress: _OnProgress | None,
) -> int:
    """Call `act` with small batches of the matching jobs, and return how many it changed.

    Each id comes with its place in the whole, from 0 to 1. Jobs pushed meanwhile are left alone.
    """
    newest = app.select(Query(order="newest", limit=1))
    search = search.where(before=newest[0].id + 1 if newest else 0)
    if search.reads_jobs:
        found = sorted(row.id for row in search.rows())
        total, batches = len(found), _still_matching(search, found)
    else:
        total = sum(app.count(search.query, ["status"]).values())
        batches = _selected(app, search.query)
    if dry_run or not total:
        return total
    seen = changed = 0
    for ids in batches:
        changed += len(act({job: min(1, (seen + n) / total) for n, job in enumerate(ids)}))
        seen += len(ids)
        if on_progress:
            on_progress(min(seen, total), total)
    return changed


def _selected(app: Queuety, query: Query) -> Iterator[list[int]]:
    page = replace(query, order="id", limit=_BATCH)
    while rows := app.select(page):
        yield [row.id for row in rows]
        page = replace(page, after=rows[-1].id)


def _still_matching(search: Search, ids: list[int]) -> Iterator[list[int]]:
    """Match each batch again, since a job's state or payload may have changed by its turn."""
    for start in range(0, len(ids), _BATCH):
        if rows := list(search.where(ids=ids[start : start + _BATCH]).rows()):
            yield [row.id for row in reversed(rows)]

"""Finds the jobs that match filters, newest first, in short statements of a bounded size."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, Unpack

from queuety_core import (
    CLAIM_BYTES,
    ENDED,
    LIVE,
    RETRYABLE,
    JobRecord,
    JobRow,
    Query,
    Queuety,
    Status,
    as_id,
    as_integer,
)
from queuety_search.contents import Contents
from queuety_search.filters import contents_for, query_for, refuse_blanks
from queuety_search.pending import is_of_kind
from queuety_search.records import Filters

# One statement covers a range of ids. The range grows or shrinks to take about this long.
_STATEMENT_SECONDS = 0.05
_NARROWEST, _WIDEST = 2000, 2**20
_MOST_ROWS = 2000
_MOST_PAYLOAD_BYTES = 4 * CLAIM_BYTES


class SearchStep(NamedTuple):
    """The matches that one step has found, and how far the search has come, from 0 to 1."""

    rows: list[JobRow]
    progress: float


@dataclass(frozen=True)
class Search:
    """The jobs that match filters. Each use reads them again. Their rows may lack payloads."""

    _app: Queuety
    query: Query
    """The conditions that the driver applies."""
    _contents: Contents
    _payloads_at_once: int
    _kind: str | None
    _view: Callable[[JobRow], JobRow] | None = None

    @classmethod
    def of(cls, app: Queuety, /, **filters: Unpack[Filters]) -> Self:
        """Check the filters, as `Queuety.jobs` does. Reads no job."""
        limit = app.settings.max_payload_bytes
        at_once = min(max(_MOST_PAYLOAD_BYTES // limit, 1), _MOST_ROWS)
        query, contents = query_for(app, filters), contents_for(app, filters)
        return cls(app, query, contents, at_once, filters.get("pending"))

    @classmethod
    def to_change(cls, app: Queuety, filters: Filters, *, all: bool = False) -> Self:
        """As `of`, but refuse a blank filter, or none at all, unless `all` is true."""
        search = cls.of(app, **filters)
        refuse_blanks(filters, all)
        return search

    @property
    def reads_jobs(self) -> bool:
        """Whether `query` alone selects too much, so that the jobs must be read to be matched."""
        return bool(self._contents.clues) or self._kind is not None

    def where(self, **conditions: Any) -> Self:
        """Return the search with other values for fields of its `query`."""
        return replace(self, query=replace(self.query, **conditions))

    def among(self, statuses: Sequence[Status]) -> Self:
        """Return the search narrowed to jobs that have one of these statuses."""
        so_far = (*LIVE, *ENDED) if self.query.statuses is None else self.query.statuses
        return self.where(statuses=[status for status in so_far if status in statuses])

    def mentioning(self, words: str | None) -> Self:
        """Keep the jobs whose payload has this text, or these fields, as in `order: 4711`."""
        return replace(self, _contents=replace(self._contents, words=words))

    def to_retry(self) -> Self:
        """Keep the failed jobs. Skipped and cancelled ones must be named, by id or by state."""
        retryable = self.among(RETRYABLE)
        if self.query.ids is None and "failed" in (retryable.query.statuses or ()):
            return self.among(["failed"])
        return retryable

    def through(self, view: Callable[[JobRow], JobRow]) -> Self:
        """Also require `payload`, `meta` and `text` to match the row that `view` returns.

        A view that hides secrets thus keeps them from being guessed.
        """
        return replace(self, _view=view)

    def rows(self, limit: int | None = None) -> Iterator[JobRow]:
        if limit is not None and not self.reads_jobs:
            newest = replace(self.query, order="newest", limit=limit)
            return iter(self._app.select(newest))
        return itertools.islice((row for step in self.steps() for row in step.rows), limit)

    def records(self, limit: int) -> list[JobRecord]:
        query = replace(self.query, order="newest", limit=limit)
        if self.reads_jobs:
            query = replace(query, ids=[row.id for row in self.rows(limit)])
        return self._app.records(query)

    def steps(self) -> Iterator[SearchStep]:
        """Yield after each statement, even with no match, so that a caller can show progress."""
        oldest = self._app.select(Query(after=self.query.after, order="id", limit=1))
        newest = top = self._id_below(self.query.before)
        width, bottom = _NARROWEST, oldest[0].id if oldest else top + 1
        is_wanted = is_of_kind(self._app, self._kind) if self._kind else None
        while top >= bottom and self.query.statuses != []:
            after = max(top - width, bottom - 1) if self.query.ids is None else bottom - 1
            window = replace(
                self.query, after=after, before=top + 1, order="newest", limit=_MOST_ROWS
            )
            began = time.monotonic()
            ids, rows = self._candidates(window)
            is_quick = time.monotonic() - began < _STATEMENT_SECONDS
            if len(ids) == _MOST_ROWS:
                after = ids[-1] - 1
            elif is_quick:
                width = min(width * 2, _WIDEST)
            if not is_quick:
                width = max(width // 2, _NARROWEST)
            progress = (newest - after) / (newest - bottom + 1)
            for batch in self._matches_among(ids) if self._contents.clues and ids else [rows]:
                yield SearchStep([*filter(is_wanted, batch)], progress)
            top = self._id_below(after + 1)  # Pruning leaves gaps.

    def _candidates(self, window: Query) -> tuple[list[int], list[JobRow]]:
        """Return the ids of the jobs that may match, and their rows if those had to be read."""
        if self._contents.clues:
            return self._app.driver.ids_containing(window, *self._contents.clues[0]), []
        rows = self._app.select(window)
        return [row.id for row in rows], rows

    def _matches_among(self, ids: Sequence[int]) -> Iterator[list[JobRow]]:
        for start in range(0, len(ids), self._payloads_at_once):
            batch = Query(ids=ids[start : start + self._payloads_at_once], order="newest")
            matches = filter(self._is_match, self._app.select(batch, bodies=True))
            yield [row._replace(payload="", result=None) for row in matches]

    def _is_match(self, row: JobRow) -> bool:
        are_in = self._contents.are_in
        return are_in(row) and (self._view is None or are_in(self._view(row)))

    def _id_below(self, before: int | None) -> int:
        rows = self._app.select(Query(before=before, order="newest", limit=1))
        return rows[0].id if rows else 0


def jobs(
    app: Queuety, *, limit: int = 100, before: int | None = None, **filters: Unpack[Filters]
) -> list[JobRecord]:
    if before is not None and not as_id(before):  # No job has such an id, so all or none are below.
        before = None if before > 0 else 0
    search = Search.of(app, **filters).where(before=before)
    return search.records(as_integer(limit, "limit", least=0))

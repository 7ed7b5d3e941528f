"""Cuts a batch into statements of a bounded size, and prepares its rows for sending as JSON."""

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import pydantic_core

from queuety_core import NewJob

T = TypeVar("T")

STATEMENT_BYTES = 16 * 2**20
"""About the most that one statement carries. The server holds several copies while parsing it."""

_TEXTS = operator.attrgetter("payload", "meta", "unique_key")


class Columns(NamedTuple):
    """A batch by column. Parsing rows is much of a statement's cost, so equal values go once."""

    shared: dict[str, Any]
    varying: dict[str, Sequence[Any]]

    @classmethod
    def of(cls, names: Sequence[str], columns: Sequence[Sequence[Any]]) -> "Columns":
        found = cls({}, {})
        for name, values in zip(names, columns, strict=True):
            if values.count(values[0]) == len(values):
                found.shared[name] = values[0]
            else:
                found.varying[name] = values
        return found


def as_json(value: Any) -> str:
    return pydantic_core.to_json(value).decode()


def json_parts(rows: Sequence[T], container: Callable[[Any], Any] = list) -> Iterator[str]:
    """Yield the rows as JSON lists, or with `dict` as objects, each small enough to send."""
    if len(encoded := pydantic_core.to_json(container(rows))) <= STATEMENT_BYTES or len(rows) == 1:
        yield encoded.decode()
        return
    step = max(len(rows) * STATEMENT_BYTES // (2 * len(encoded)), 1)
    del encoded
    for start in range(0, len(rows), step):
        yield from json_parts(rows[start : start + step], container)


def job_parts(jobs: Sequence[NewJob]) -> Iterator[Sequence[NewJob]]:
    """Yield runs of jobs that are small enough to send, without encoding them all at once."""
    texts = itertools.chain.from_iterable(map(_TEXTS, jobs))
    if jobs and sum(map(len, filter(None, texts))) <= STATEMENT_BYTES:
        yield jobs
        return
    start = size = 0
    for end, job in enumerate(jobs, 1):
        size += sum(map(len, filter(None, _TEXTS(job))))
        if size > STATEMENT_BYTES or end == len(jobs):
            yield jobs[start:end]
            start, size = end, 0

"""Celery sends a group, and looks at a result's parents, with a round trip for each task.

It tells a transport or a backend of neither, so two of its methods are wrapped. The wrappers do
nothing to an application that uses another broker or backend.
"""

import functools
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from celery.canvas import group
from celery.result import AsyncResult, ResultSet

from queuety_celery import sending

read_ahead: ContextVar[dict[str, Any] | None] = ContextVar("queuety_celery_read", default=None)
"""Results that were read a moment ago, by the backend's key."""

_send_group, _look_at_parents = group.apply_async, AsyncResult._maybe_reraise_parent_error


def parents_of(result: Any) -> Iterator[Any]:
    while (result := getattr(result, "parent", None)) is not None:
        yield result


@functools.wraps(_send_group)
def _send_together(self: Any, *args: Any, **options: Any) -> Any:
    if type(self.tasks) not in (list, tuple):  # A generator may take its time, or wait for a task.
        return _send_group(self, *args, **options)
    with sending.together():
        return _send_group(self, *args, **options)


@functools.wraps(_look_at_parents)
def _look_together(self: Any) -> None:
    read = getattr(self.backend, "read_results", None)
    token = read_ahead.set(read and read(_unfinished(parents_of(self))))
    try:
        _look_at_parents(self)
    finally:
        read_ahead.reset(token)


def _unfinished(results: Iterable[Any]) -> Iterator[str]:
    for result in results:
        if isinstance(result, ResultSet):
            yield from _unfinished(result.results)
        elif result._cache is None:
            yield result.id


group.apply_async, AsyncResult._maybe_reraise_parent_error = _send_together, _look_together

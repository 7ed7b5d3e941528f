"""The function that a worker calls in place of a chunked one. It checks and shares the results."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence, Set
from typing import Any

from queuety_chunks.members import CHANNEL
from queuety_core import Fail, InvalidState, QueuetyError, Run, current


class WrongResults(QueuetyError):
    """A chunked function did not return one result for each item."""


def eager(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `map` or a generator does its work as it is read, which must be before providers commit."""

    def listed(returned: Any) -> Any:
        return list(returned) if isinstance(returned, Iterator) else returned

    def call(*args: Any, **kwargs: Any) -> Any:
        return listed(function(*args, **kwargs))

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return listed(await function(*args, **kwargs))

    return functools.wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)


def handler(
    function: Callable[..., Any], name: str, field: str, has_results: bool
) -> Callable[..., Any]:
    """The handler takes the job's fields. For a job by itself, it returns or raises as any does."""

    def handle(**fields: Any) -> Any:
        items, run = fields[field], _run()
        ids = [claim.id for claim in run.together or [run.claim]] if run else [0]
        if len(items) != len(ids):
            raise Fail(f'Each job of {name} has one item in "{field}". Push a job for each.')
        if run and CHANNEL in run.app.channels:
            run.send(CHANNEL, ids)
        returned = function(**{field: list(items)})
        if inspect.isawaitable(returned):
            return later(returned, len(ids))
        return shared(returned, len(ids))

    async def later(returned: Awaitable[Any], count: int) -> Any:
        return shared(await returned, count)

    def shared(returned: Any, count: int) -> Any:
        is_nothing = returned is None and not has_results
        results = [None] * count if is_nothing else _one_each(name, returned, count)
        if count > 1:
            return results
        if isinstance(results[0], BaseException):
            raise results[0]
        return results[0]

    return handle


def _one_each(name: str, returned: Any, count: int) -> Sequence[Any]:
    """If results are missing, nobody can tell whose, so the error is every job's."""
    if hasattr(returned, "tolist"):  # A model's array or tensor, whose rows could not be stored.
        returned = returned.tolist()
    # A mapping or a data frame would give its keys, and a set any order.
    is_list = not (isinstance(returned, str | bytes | Set) or hasattr(returned, "keys"))
    if is_list and isinstance(returned, Iterable):
        if len(results := list(returned)) == count:
            return results
        what = f"a list of {len(results)}"
    else:
        what = "None" if returned is None else f"a {type(returned).__name__}"
    problem = f"{name} was given a list of {count}, and returned {what}."
    return [WrongResults(f"{problem} Return one result for each item, in the same order.")] * count


def _run() -> Run | None:
    try:
        return current()
    except InvalidState:
        return None  # A test has called `handle` itself.

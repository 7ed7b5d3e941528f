"""`@chunked`. Each job is a call with a list of one, so that jobs join by joining their lists."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Unpack, cast

from queuety_chunks.annotations import promises_results, result_type
from queuety_chunks.calls import eager, handler
from queuety_chunks.keys import fill_keys, key_fields, refuse_missing_keys
from queuety_chunks.running import run_chunk
from queuety_chunks.typed import Decorator
from queuety_core import (
    Duration,
    InvalidArgument,
    JobFunction,
    JobOptions,
    Middleware,
    as_integer,
    as_seconds,
    job,
    signature_of,
)
from queuety_injection import injecting
from queuety_worker import Bundling

_MOST_SIZE = 10_000
_Parameter = inspect.Parameter

bundlings: dict[str, Bundling] = {}


def chunked(
    *misplaced: object,
    size: int = 64,
    wait: Duration = 0.2,
    middleware: Sequence[Middleware] | Callable[..., Sequence[Middleware]] = (),
    failed: Callable[..., object] | None = None,
    **options: Unpack[JobOptions],
) -> Decorator:
    """Register a function that takes a list of items, and returns a list with a result for each.

    Each job is one item. Up to `size` go to one call, which waits at most `wait` to fill.
    """
    if misplaced:
        raise InvalidArgument("@chunked takes its options by name, as in @chunked(size=64).")
    if as_integer(size, "size") > _MOST_SIZE:
        raise InvalidArgument(f"size must be at most {_MOST_SIZE:,}, not {size:,}.")
    seconds = as_seconds(wait, "wait")

    def decorate(function: Callable[..., Any]) -> Any:
        items = _list_parameter(function, call := injecting(eager(function)))
        keys = key_fields(options, items.name, middleware)
        handle = _standing_for(function, call, items, keys)
        made: Any = job(middleware=middleware, failed=failed, **options)(handle)
        made.__class__ = _Chunked
        made.__wrapped__, made._field, made._keys = function, items.name, keys
        if keys:
            fill_keys(made._job_class, items.name, keys)
        run = functools.partial(run_chunk, items.name)
        bundlings[made._definition.name] = Bundling(size, seconds, run)
        return made

    return cast(Decorator, decorate)


class _Chunked(JobFunction[..., Any]):
    """`dispatch` and `options` make their jobs through `job`."""

    __wrapped__: Callable[..., Any]
    _field: str
    _keys: Sequence[str]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def job(self, /, *args: Any, **fields: Any) -> Any:  # type: ignore[override]
        """Return the job for one item. Its fields by name serve to copy a job."""
        if len(args) == 1 and not fields:
            refuse_missing_keys(self.__wrapped__.__name__, args[0], self._keys)
            fields = {self._field: [*args]}
        elif args or not isinstance(it := fields.get(self._field), list) or len(it) != 1:
            name = self.__wrapped__.__name__
            raise TypeError(f"Each job of {name} is one item, as in {name}.dispatch(item).")
        return super().job(**fields)


def _list_parameter(function: Callable[..., Any], call: Callable[..., Any]) -> _Parameter:
    """`call` is the function without its injected parameters."""
    name = getattr(function, "__qualname__", "<lambda>")
    yields = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    if yields or name.endswith("<lambda>") or isinstance(function, type):
        raise InvalidArgument(f"@chunked needs a def that returns a list, not {function!r}.")
    others = iter(signature_of(call).parameters.values())
    first = next(others, None)
    is_named = first and first.kind in (first.POSITIONAL_OR_KEYWORD, first.KEYWORD_ONLY)
    kind = first.annotation if first and first.annotation not in (first.empty, Any) else list
    is_list = not isinstance(kind, type) or issubclass(list, kind)
    if not (first and is_named and is_list) or any(it.default is it.empty for it in others):
        raise InvalidArgument(
            f"{name} must take one list, as in (pages: list[Page]). Any other parameter must be "
            "injected or have a default, since the jobs of a call share it."
        )
    return first


def _standing_for(
    function: Callable[..., Any], call: Callable[..., Any], items: _Parameter, keys: Sequence[str]
) -> Any:
    """Return the function for `@job`, which is to the kernel a plain one with the job's fields."""
    handle: Any = handler(call, function.__name__, items.name, promises_results(function))
    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(handle, name, getattr(function, name))
    fields = [items.replace(default=items.empty)]
    fields += [_Parameter(key, _Parameter.KEYWORD_ONLY, default=None) for key in keys]
    handle.__signature__ = signature_of(function).replace(parameters=fields)
    handle.__queuety_result__ = lambda _, local_names: result_type(function, local_names)
    return handle

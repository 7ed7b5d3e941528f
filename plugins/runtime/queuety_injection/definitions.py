"""`Inject`, and what it makes of the functions and classes that use it."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from queuety_core import InvalidArgument, adapt_jobs, own_annotations, signature_of
from queuety_injection.attempt import Attempt, Filled
from queuety_injection.container import Taker
from queuety_injection.marks import Mark, Scope, mark_of, names_around
from queuety_injection.providers import code_of

R = TypeVar("R")

_UNSTORED = "__queuety_unstored__"


def Inject(provider: Callable[..., Any], *, scope: Scope = "attempt") -> Any:
    """Mark a parameter or a field as one that `provider` gives, in `Annotated` or as its default.

    A provider is a function or a generator, sync or async. It runs for each attempt, or with
    `scope="process"` once in each runner.
    """
    if not callable(provider):
        if inspect.iscoroutine(provider):
            provider.close()
        raise InvalidArgument(
            f"Inject takes a function, not a {type(provider).__name__}. Write Inject(get_value), "
            "without calling it."
        )
    if scope not in ("attempt", "process"):
        raise InvalidArgument(f'scope must be "attempt" or "process", not {scope!r}.')
    return Mark(provider, scope)


def injecting(function: Callable[..., R]) -> Callable[..., R]:
    """Return a function without the injected parameters, for a running job to call.

    Its signature shows the others. It is async if `function` is, and is `function` itself if
    nothing is injected.
    """
    try:
        signature = signature_of(function)
    except (TypeError, ValueError):  # Some built-ins have none.
        return function
    parameters, code = signature.parameters, code_of(function)
    names = names_around(code)
    found = {name: mark_of(p.annotation, p.default, names) for name, p in parameters.items()}
    if not (marks := {name: mark for name, mark in found.items() if mark}):
        return function
    taker = Taker(f"{code.__module__}.{code.__qualname__}", marks, names)
    rest = [name for name in parameters if name not in marks]
    ahead = min(map([*parameters].index, marks))

    def filled(values: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Filled:
        # What comes after an injected parameter cannot be given by position.
        later = dict(zip(rest[ahead : len(args)], args[ahead:], strict=True))
        call = functools.partial(function, *args[:ahead], **later, **kwargs, **values)
        return contextlib.nullcontext(call)

    wrapper: Any = _around(function, lambda *_: Attempt(taker, marks), filled)
    wrapper.__signature__ = signature.replace(parameters=[parameters[name] for name in rest])
    injected: Callable[..., R] = wrapper
    return injected


def _inject_fields(cls: Any) -> None:
    """Keep a class's injected fields out of its payload, and fill them around its methods."""
    if _UNSTORED in vars(cls):
        return  # It is a `Dispatchable` that is also decorated.
    marks = _marked_fields(cls)
    if not (marks or hasattr(cls, _UNSTORED)):
        return
    is_built = "__dataclass_fields__" in vars(cls) or hasattr(cls, "model_fields")
    for name, mark in marks.items():
        if not is_built:
            setattr(cls, name, dataclasses.field(default=mark, repr=False, compare=False))
        elif not isinstance(_default_of(cls, name), Mark):
            raise InvalidArgument(
                f'{cls.__qualname__} would ask its callers for "{name}". Give the provider as '
                f"the default instead: `{name}: ... = {mark!r}`."
            )
    # The type may be one that only a checker imports, and the codec resolves them all.
    cls.__annotations__ = own_annotations(cls) | dict.fromkeys(marks, Any)
    setattr(cls, _UNSTORED, frozenset(marks))
    taker = Taker(f"{cls.__module__}.{cls.__qualname__}", marks, names_around(cls))
    for name in ("handle", "failed"):
        if inspect.isfunction(method := inspect.getattr_static(cls, name, None)):
            # `failed` must be called whatever the cause, and the cause may be a provider.
            setattr(cls, name, _method(method, taker, is_lenient=name == "failed"))


def _marked_fields(cls: type) -> dict[str, Mark]:
    found: dict[str, Mark | None] = {}
    for base in reversed(cls.__mro__):
        if base is cls or dataclasses.is_dataclass(base) or getattr(base, "model_fields", None):
            names = names_around(base)
            for name, annotation in own_annotations(base).items():
                found[name] = mark_of(annotation, _default_of(base, name), names)
    return {name: mark for name, mark in found.items() if mark}


def _default_of(cls: Any, name: str) -> Any:
    fields = getattr(cls, "model_fields", None) or vars(cls).get("__dataclass_fields__", {})
    declared = fields.get(name, vars(cls).get(name))
    is_field = name in fields or isinstance(declared, dataclasses.Field)
    return declared.default if is_field else declared


def _method(method: Callable[..., Any], taker: Taker, is_lenient: bool) -> Callable[..., Any]:
    def attempt(job: Any, *_: Any) -> Attempt | None:
        # A test may have given a field, and `super().handle()` finds them all there.
        names = [name for name in taker.marks if isinstance(getattr(job, name, None), Mark)]
        return Attempt(taker, names, is_lenient) if names else None

    @contextlib.contextmanager
    def filled(
        values: Mapping[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Iterator[Callable[[], Any]]:
        try:
            for name, value in values.items():
                object.__setattr__(args[0], name, value)
            yield functools.partial(method, *args, **kwargs)
        finally:  # A middleware may call the job again, which then needs new values.
            for name in values:
                object.__setattr__(args[0], name, taker.marks[name])

    return _around(method, attempt, filled)


def _around(
    function: Callable[..., Any],
    attempt_for: Callable[..., Attempt | None],
    filled: Callable[[dict[str, Any], tuple[Any, ...], dict[str, Any]], Filled],
) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        if not (attempt := attempt_for(*args)):
            return function(*args, **kwargs)
        return attempt.call(lambda values: filled(values, args, kwargs))

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        from queuety_injection import async_attempt  # asyncio is slow to import.

        if not (attempt := attempt_for(*args)):
            return await function(*args, **kwargs)
        return await async_attempt.call_async(attempt, lambda values: filled(values, args, kwargs))

    return functools.wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)


def _adapt(definition: Any) -> Any:
    if not isinstance(definition, type):
        return injecting(definition)
    _inject_fields(definition)
    return definition


# A job that uses `Inject` has imported it first, and programs that do not are spared the search.
adapt_jobs(_adapt)

"""`Dispatchable`, `@job` and what it makes, as a type checker should see them.

A checker does not see `Inject` in `Annotated`. So a function's first three parameters are left out
of its jobs for as long as their types are plainly resources, which no payload could hold.
"""

# mypy: disable-error-code="overload-overlap"

import dataclasses
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import (
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypeVar,
    Unpack,
    dataclass_transform,
    final,
    overload,
)

from queuety_calls.ids import JobId
from queuety_core import JobOptions, Middleware, PushOptions

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R", covariant=True)
T = TypeVar("T")

class Returning(Protocol[R]):
    """A job object whose `handle` returns this."""

    def handle(self) -> R: ...

class Pushing(PushOptions, total=False):
    connection: Any

@dataclass_transform(kw_only_default=True, field_specifiers=(dataclasses.field,))
class Dispatchable:
    """A base for jobs. Its annotated fields are the payload, its class keywords the options."""

    def __init_subclass__(cls, **options: Unpack[JobOptions]) -> None: ...
    def handle(self) -> Any: ...
    @overload
    def dispatch(self: Returning[Awaitable[T]], **options: Unpack[Pushing]) -> JobId[T]: ...
    @overload
    def dispatch(self: Returning[T], **options: Unpack[Pushing]) -> JobId[T]: ...
    @overload
    async def dispatch_async(
        self: Returning[Awaitable[T]], **options: Unpack[Pushing]
    ) -> JobId[T]: ...
    @overload
    async def dispatch_async(self: Returning[T], **options: Unpack[Pushing]) -> JobId[T]: ...

class Call(Dispatchable, Generic[R]):
    """A call of a function, as a job object."""

    def handle(self) -> R: ...

class _Client(Protocol):
    def __enter__(self) -> object: ...
    def close(self) -> object: ...

class _Engine(Protocol):
    def connect(self) -> object: ...
    def dispose(self) -> object: ...

_Resource: TypeAlias = AbstractAsyncContextManager[Any] | _Client | _Engine
S1 = TypeVar("S1", bound=_Resource)
S2 = TypeVar("S2", bound=_Resource)
S3 = TypeVar("S3", bound=_Resource)

@final
class _Unrelated:
    """Only a parameter that takes anything takes this. Such a one would pass for a resource."""

class _Dispatch(Generic[P, R]):
    """Pushes this call to the app in use, and returns its id."""

    @overload
    def __call__(
        self: _Dispatch[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> JobId[T]: ...
    @overload
    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> JobId[R]: ...

class _DispatchAsync(Generic[P, R]):
    """As `dispatch`, without blocking the event loop."""

    @overload
    async def __call__(
        self: _DispatchAsync[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> JobId[T]: ...
    @overload
    async def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> JobId[R]: ...

class _Job(Generic[P, R]):
    """Returns this call as a job object, to push or to put in a flow."""

    @overload
    def __call__(self: _Job[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> Call[T]: ...
    @overload
    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> Call[R]: ...

class _Taking(Protocol[P]):
    """mypy infers the types of leading parameters from a method, but not from a class's `P`."""

    def _function(self, *args: P.args, **kwargs: P.kwargs) -> object: ...

# These are descriptors, because mypy ignores a type variable's bound in the type of `self`.

class _GetDispatch(Generic[P, R]):
    @overload
    def __get__(self, of: _Taking[Concatenate[_Unrelated, Q]], _: Any, /) -> _Dispatch[P, R]: ...
    @overload
    def __get__(
        self, of: _Taking[Concatenate[S1, _Unrelated, Q]], _: Any, /
    ) -> _Dispatch[..., R]: ...
    @overload
    def __get__(
        self, of: _Taking[Concatenate[S1, S2, _Unrelated, Q]], _: Any, /
    ) -> _Dispatch[..., R]: ...
    @overload
    def __get__(self, of: _Taking[Concatenate[S1, S2, S3, Q]], _: Any, /) -> _Dispatch[Q, R]: ...
    @overload
    def __get__(self, of: _Taking[Concatenate[S1, S2, Q]], _: Any, /) -> _Dispatch[Q, R]: ...
    @overload
    def __get__(self, of: _Taking[Concatenate[S1, Q]], _: Any, /) -> _Dispatch[Q, R]: ...
    @overload
    def __get__(self, of: object, _: Any, /) -> _Dispatch[P, R]: ...

class _GetDispatchAsync(Generic[P, R]):
    @overload
    def __get__(
        self, of: _Taking[Concatenate[_Unrelated, Q]], _: Any, /
    ) -> _DispatchAsync[P, R]: ...
    @overload
    def __get__(
        self, of: _Taking[Concatenate[S1, _Unrelated, Q]], _: Any, /
    ) -> _DispatchAsync[..., R]: ...
    @overload
    def __get__(
        self, of: _Taking[Concatenate[S1, S2, _Unrelated, Q]], _: Any, /
    ) -> _DispatchAsync[..., R]: ...
    @overload
    def __get__(
        self, of: _Taking[Concatenate[S1, S2, S3, Q]], _: Any, /
    ) -> _DispatchAsync[Q, R]: ...
    @overload
    def __get__(self, of: _Taking[Concatenate[S1, S2, Q]], _: Any, /) -> _DispatchAsync[Q, R]: ...
    @overload
    def __get__(self, of: _Taking[Concatenate[S1, Q]], _: Any, /) -> _DispatchAsync[Q, R]: ...
    @overload
    def __get__(self, of: object, _: Any, /) -> _DispatchAsync[P, R]: ...

class _GetJob(Generic[P, R]):
    @overload
    def __get__(self, of: _Taking[Concatenate[_Unrelated, Q]], _: Any, /) -> _Job[P, R]: ...
    @overload
    def __get__(self, of: _Taking[Concatenate[S1, _Unrelated, Q]], _: Any, /) -> _Job[..., R]: ...
    @overload
    def __get__(
        self, of: _Taking[Concatenate[S1, S2, _Unrelated, Q]], _: Any, /
    ) -> _Job[..., R]: ...
    @overload
    def __get__(self, of: _Taking[Concatenate[S1, S2, S3, Q]], _: Any, /) -> _Job[Q, R]: ...
    @overload
    def __get__(self, of: _Taking[Concatenate[S1, S2, Q]], _: Any, /) -> _Job[Q, R]: ...
    @overload
    def __get__(self, of: _Taking[Concatenate[S1, Q]], _: Any, /) -> _Job[Q, R]: ...
    @overload
    def __get__(self, of: object, _: Any, /) -> _Job[P, R]: ...

class _Jobs(Generic[P, R]):
    dispatch: _GetDispatch[P, R]
    dispatch_async: _GetDispatchAsync[P, R]
    job: _GetJob[P, R]

    def _function(self, *args: P.args, **kwargs: P.kwargs) -> object: ...
    def options(self, **options: Unpack[Pushing]) -> _Jobs[P, R]:
        """Return the same three methods, with these options of a push."""

class JobFunction(_Jobs[P, R]):
    """A function decorated with `@job`. Calling it just calls the function."""

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R: ...

class _Decorator(Protocol):
    @overload
    def __call__(self, target: type[T], /) -> type[T]: ...
    @overload
    def __call__(self, target: Callable[P, T], /) -> JobFunction[P, T]: ...

@overload
def job(target: type[T], /) -> type[T]: ...
@overload
def job(target: Callable[P, T], /) -> JobFunction[P, T]: ...
@overload
def job(
    *,
    middleware: Sequence[Middleware] | Callable[..., Sequence[Middleware]] = (),
    failed: Callable[..., object] | None = None,
    **options: Unpack[JobOptions],
) -> _Decorator: ...

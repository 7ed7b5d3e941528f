"""What `@chunked` makes, as a type checker should see it."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, Concatenate, Protocol, TypeAlias, TypeVar, Unpack, overload

from queuety_core import Cancel, Defer, Fail, Skip

if TYPE_CHECKING:
    from queuety_core import JobId
    from queuety_stubs.jobs import Call, Pushing

T = TypeVar("T")
R = TypeVar("R")
T_contra = TypeVar("T_contra", contravariant=True)
R_co = TypeVar("R_co", covariant=True)

# Pyright takes only these very classes out of a union, and not their subclasses.
_Results: TypeAlias = Iterable[R | Fail | Skip | Defer | Cancel | Exception | BaseException]


class Members(Protocol[T_contra, R_co]):
    """Makes and pushes jobs, each for one item."""

    def job(self, item: T_contra, /) -> "Call[R_co]": ...
    def dispatch(self, item: T_contra, /) -> "JobId[R_co]": ...
    async def dispatch_async(self, item: T_contra, /) -> "JobId[R_co]": ...
    def options(self, **options: "Unpack[Pushing]") -> "Members[T_contra, R_co]": ...


class ChunkedFunction(Members[T_contra, R_co], Protocol):
    """A function decorated with `@chunked`. Calling it just calls the function, with a list."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...


class Decorator(Protocol):
    """The list is the first parameter, or the second after an injected one."""

    @overload
    def __call__(
        self,
        function: Callable[Concatenate[list[T], ...], Awaitable[_Results[R]]],
        /,
    ) -> ChunkedFunction[T, R]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[list[T], ...], _Results[R]], /
    ) -> ChunkedFunction[T, R]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[list[T], ...], Awaitable[None] | None], /
    ) -> ChunkedFunction[T, None]: ...
    @overload
    def __call__(
        self,
        function: Callable[Concatenate[Any, list[T], ...], Awaitable[_Results[R]]],
        /,
    ) -> ChunkedFunction[T, R]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[Any, list[T], ...], _Results[R]], /
    ) -> ChunkedFunction[T, R]: ...
    @overload
    def __call__(self, function: Callable[..., Any], /) -> ChunkedFunction[Any, Any]: ...

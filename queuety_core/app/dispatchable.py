"""The two ways to define a job: the `Dispatchable` base and the `@job` decorator."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    ParamSpec,
    Protocol,
    TypeVar,
    Unpack,
    dataclass_transform,
    overload,
)

from queuety_core.app.queuety import ambient_app
from queuety_core.base.errors import InvalidArgument
from queuety_core.jobs import definition_checks
from queuety_core.jobs.annotations import signature_of
from queuety_core.jobs.codec import installed_codec
from queuety_core.jobs.registry import JOB_FUNCTION, by_class, register
from queuety_core.model.options import JobOptions, PushOptions
from queuety_core.protocols import Middleware

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_PUSH_KEYWORDS = {*PushOptions.__annotations__, "connection"}


@dataclass_transform(kw_only_default=True, field_specifiers=(dataclasses.field,))
class Dispatchable:
    """A base for jobs. Its annotated fields are the payload, its class keywords the options."""

    def __init_subclass__(cls, **options: Unpack[JobOptions]) -> None:
        super().__init_subclass__()
        definition_checks.check_subclass(cls)
        register(dataclasses.dataclass(cls, kw_only=True), options)

    if TYPE_CHECKING:

        def handle(self) -> Any: ...

    def dispatch(self, *, connection: Any = None, **options: Unpack[PushOptions]) -> int:
        """Push this job to the app in use, and return its id."""
        return ambient_app().push(self, connection=connection, **options)


class JobFunction(Generic[P, R]):
    """A function decorated with `@job`. Calling it just calls the function."""

    def __init__(
        self, function: Callable[P, R], options: JobOptions, middleware: Sequence[Middleware]
    ) -> None:
        functools.update_wrapper(self, function)  # First, since it copies attributes too.
        self._function = function
        self._signature = signature_of(function)
        definition_checks.check_parameters(function.__qualname__, self._signature)
        self._job_class = _class_for(self, options)
        register(self._job_class, options, middleware)
        self._definition = by_class[self._job_class].definition

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    def __reduce__(self) -> str:
        # By name, as a plain function is pickled, so that it can be given to a process pool.
        return self._job_class.__qualname__

    def job(self, /, *args: P.args, **kwargs: P.kwargs) -> Dispatchable:
        """Return this call as a job object, to push with options or to put in a flow."""
        try:
            if self._definition.wrapped:
                made: Dispatchable = installed_codec().job_for_call(self._definition, args, kwargs)
                return made
            call = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            name = self._job_class.__name__
            misplaced = (kwargs.keys() - self._signature.parameters.keys()) & _PUSH_KEYWORDS
            advice = f" Write {name}.job(...).dispatch({min(misplaced)}=...)." if misplaced else ""
            raise TypeError(f"{name}(): {error}.{advice}") from None
        return self._job_class(**call.arguments)

    def dispatch(self, /, *args: P.args, **kwargs: P.kwargs) -> int:
        """Push this call to the app in use, and return its id."""
        return self.job(*args, **kwargs).dispatch()


class _Decorator(Protocol):
    """What `@job(...)` returns when it is given options."""

    @overload
    def __call__(self, target: type[T], /) -> type[T]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, target: Callable[P, R], /) -> JobFunction[P, R]: ...


@overload
def job(target: type[T], /) -> type[T]: ...  # type: ignore[overload-overlap]
@overload
def job(target: Callable[P, R], /) -> JobFunction[P, R]: ...
@overload
def job(*, middleware: Sequence[Middleware] = (), **options: Unpack[JobOptions]) -> _Decorator: ...
def job(
    target: Any = None,
    /,
    *,
    middleware: Sequence[Middleware] = (),
    **options: Unpack[JobOptions],
) -> Any:
    """Register a function as a job, or a dataclass or pydantic model that has `handle()`."""
    if target is None:
        return functools.partial(job, middleware=middleware, **options)
    if not callable(target):
        raise InvalidArgument(f"@job takes its options by name, as in @job(name={target!r}).")
    definition_checks.check_middleware(middleware)
    if not isinstance(target, type):
        definition_checks.check_function(target)
        return JobFunction(target, options, middleware)
    definition_checks.check_decorated_class(target)
    register(target, options, middleware)
    return target


def _class_for(owner: JobFunction[..., Any], options: JobOptions) -> type[Dispatchable]:
    """Make the job class whose fields are the function's parameters."""
    function, signature = owner._function, owner._signature
    parameters = list(signature.parameters.values())
    wraps_generator = definition_checks.uses_yield(inspect.unwrap(function))

    def call_of(self: Any) -> tuple[list[Any], dict[str, Any]]:
        if owner._definition.wrapped:
            return installed_codec().call_of(owner._definition, self)
        return [], {name: getattr(self, name) for name in signature.parameters}

    def handle(self: Any) -> Any:
        if not owner._definition.wrapped:
            return function(**{name: getattr(self, name) for name in signature.parameters})
        args, kwargs = call_of(self)
        result = function(*args, **kwargs)
        if wraps_generator and (inspect.isgenerator(result) or inspect.isasyncgen(result)):
            raise definition_checks.yield_error(function.__qualname__)
        return result

    def reduce(self: Any) -> Any:
        # The class's name leads to the function, so pickle and copy must go through that.
        args, kwargs = call_of(self)
        return functools.partial(owner.job, *args, **kwargs), ()

    def default(value: Any) -> Any:
        # A function may have a mutable default, which a dataclass takes only from a factory.
        if isinstance(value, str | int | None):
            return value
        return dataclasses.field(default_factory=lambda: value)

    namespace = {
        "__module__": function.__module__,
        "__qualname__": function.__qualname__,
        "__doc__": function.__doc__ or "",
        "__annotations__": {
            p.name: Any if p.annotation is p.empty else p.annotation for p in parameters
        },
        "handle": handle,
        JOB_FUNCTION: function,
        "__reduce__": reduce,
        **{p.name: default(p.default) for p in parameters if p.default is not p.empty},
    }
    return type(function.__name__, (Dispatchable,), namespace, **options)

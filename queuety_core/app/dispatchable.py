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
from queuety_core.jobs.registry import register
from queuety_core.model.options import JobOptions, PushOptions
from queuety_core.protocols import Middleware

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_METHODS = ("handle", "middleware", "failed", "dispatch")
_PUSH_KEYWORDS = {*PushOptions.__annotations__, "connection"}


@dataclass_transform(kw_only_default=True, field_specifiers=(dataclasses.field,))
class Dispatchable:
    """A base for jobs. Its annotated fields are the payload, its class keywords the options."""

    def __init_subclass__(cls, **options: Unpack[JobOptions]) -> None:
        super().__init_subclass__()
        _check_fields(cls.__qualname__, inspect.get_annotations(cls))
        _check_not_generator(cls.__qualname__, getattr(cls, "handle", None))
        _check_attributes(cls)
        if hasattr(cls, "__pydantic_complete__"):
            raise InvalidArgument(
                f"{cls.__qualname__} cannot be both a Dispatchable and a pydantic model. "
                "Decorate the model with @job instead."
            )
        if "__dataclass_fields__" in vars(cls):
            raise InvalidArgument(f"{cls.__qualname__} is a dataclass already. Remove @dataclass.")
        if "__init__" in vars(cls):
            raise InvalidArgument(
                f"{cls.__qualname__} defines __init__, but only its annotated fields are stored. "
                "Declare fields such as `to: str`, and use __post_init__ for anything more."
            )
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
        self._signature = inspect.signature(function)
        self._job_class = _class_for(self, options)
        register(self._job_class, options, middleware)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    def __reduce__(self) -> str:
        # By name, as a plain function is pickled, so that it can be given to a process pool.
        return self._job_class.__qualname__

    def job(self, /, *args: P.args, **kwargs: P.kwargs) -> Dispatchable:
        """Return this call as a job object, to push with options or to put in a flow."""
        try:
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
    _check_middleware(middleware)
    if not isinstance(target, type):
        if getattr(target, "__name__", "<lambda>") == "<lambda>":
            raise InvalidArgument(f"@job needs a function made with def, not {target!r}.")
        _check_not_generator(target.__qualname__, target)
        return JobFunction(target, options, middleware)
    if not (dataclasses.is_dataclass(target) or hasattr(target, "model_fields")):
        raise InvalidArgument(f"{target.__qualname__} must be a dataclass or a pydantic model.")
    if not callable(handle := getattr(target, "handle", None)):
        raise InvalidArgument(f"{target.__qualname__} needs a handle() method to be a job.")
    fields = getattr(target, "model_fields", None) or getattr(target, "__dataclass_fields__", ())
    _check_fields(target.__qualname__, fields)
    _check_not_generator(target.__qualname__, handle)
    _check_attributes(target)
    register(target, options, middleware)
    return target


def _check_fields(owner: str, names: Any) -> None:
    for name in names:
        if name in _METHODS:
            raise InvalidArgument(
                f'{owner} has a field "{name}", which is the name of a job\'s method. Rename it.'
            )


def _check_attributes(cls: type) -> None:
    """Refuse a plain class attribute that looks like a setting, since it would have no effect."""
    annotated = {name for base in cls.__mro__ for name in inspect.get_annotations(base)}
    inherited = [f.name for f in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    for name, value in vars(cls).items():
        if name in inspect.get_annotations(cls) or hasattr(value, "__get__"):
            continue
        if name in inherited:
            advice = f"To give the field a new default, annotate it: `{name}: ... = ...`"
        elif name == "middleware" and not callable(value):
            advice = "Write `def middleware(self)`, and return the list"
        elif name in JobOptions.__annotations__ and name not in annotated:
            advice = f"Give the option as a class keyword or to @job: `{name}={value!r:.80}`"
        else:
            continue
        raise InvalidArgument(f'{cls.__qualname__}: "{name} = ..." has no effect. {advice}.')


def _check_not_generator(owner: str, handle: Any) -> None:
    if inspect.isgeneratorfunction(handle) or inspect.isasyncgenfunction(handle):
        raise InvalidArgument(f"{owner} uses yield, so calling it would not run it. Return a list.")


def _check_middleware(middleware: Any) -> None:
    if not isinstance(middleware, list | tuple) or not all(
        isinstance(layer, Middleware) and not isinstance(layer, type) for layer in middleware
    ):
        raise InvalidArgument(
            "middleware must be a list of objects that have handle(job, next), such as "
            f"[Timeout(seconds=30)], not {middleware!r}."
        )


def _class_for(owner: JobFunction[..., Any], options: JobOptions) -> type[Dispatchable]:
    """Make the job class whose fields are the function's parameters."""
    function, signature = owner._function, owner._signature
    parameters = list(signature.parameters.values())
    for parameter in parameters:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise InvalidArgument(
                f'{function.__qualname__}: "{parameter}" must be a parameter that can be given '
                "by name, because a payload has named fields."
            )

    def handle(self: Any) -> Any:
        return function(**{name: getattr(self, name) for name in signature.parameters})

    def reduce(self: Any) -> Any:
        # The class's name leads to the function, so pickle and copy must go through that.
        arguments = {name: getattr(self, name) for name in signature.parameters}
        return functools.partial(owner.job, **arguments), ()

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
        "__reduce__": reduce,
        **{p.name: default(p.default) for p in parameters if p.default is not p.empty},
    }
    return type(function.__name__, (Dispatchable,), namespace, **options)

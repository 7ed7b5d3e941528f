"""The two ways to define a job: the `Dispatchable` base and the `@job` decorator.

Type checkers see them as `queuety_stubs` declares them.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, Unpack, cast

from queuety_core.app.queuety import ambient_app
from queuety_core.base.errors import InvalidArgument
from queuety_core.config.entry_points import provided_in_process
from queuety_core.jobs import definition_checks
from queuety_core.jobs.annotations import signature_of
from queuety_core.jobs.codec import installed_codec
from queuety_core.jobs.registry import JOB_FUNCTION, adapted, by_class, register
from queuety_core.model.options import JobOptions, PushOptions
from queuety_core.protocols import Middleware

P = ParamSpec("P")
R = TypeVar("R")

_PUSH_KEYWORDS = {*PushOptions.__annotations__, "connection"}


class Dispatchable:
    """A base for jobs. Its annotated fields are the payload, its class keywords the options."""

    def __init_subclass__(cls, **options: Unpack[JobOptions]) -> None:
        super().__init_subclass__()
        definition_checks.check_subclass(cls)
        register(dataclasses.dataclass(adapted(cls), kw_only=True), options)

    def dispatch(self, **options: Any) -> int:
        """Push this job to the app in use, and return its id."""
        return ambient_app().push(self, **options)

    async def dispatch_async(self, **options: Any) -> int:
        """As `dispatch`, without blocking the event loop."""
        return await ambient_app().aio.push(self, **options)


class JobFunction(Generic[P, R]):
    """A function decorated with `@job`. Calling it just calls the function."""

    def __init__(self, function: Callable[P, R], options: JobOptions) -> None:
        functools.update_wrapper(self, function)  # First, since it copies attributes too.
        self._function, self._as_job = function, adapted(function)
        self._signature = signature_of(self._as_job)
        definition_checks.check_parameters(function.__qualname__, self._signature)
        self._job_class = _class_for(self, options)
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
            advice = misplaced and f" Write {name}.options({min(misplaced)}=...).dispatch(...)."
            raise TypeError(f"{name}(): {error}.{advice or ''}") from None
        return self._job_class(**call.arguments)

    def dispatch(self, /, *args: P.args, **kwargs: P.kwargs) -> int:
        """Push this call to the app in use, and return its id."""
        return self.job(*args, **kwargs).dispatch()

    async def dispatch_async(self, /, *args: P.args, **kwargs: P.kwargs) -> int:
        """As `dispatch`, without blocking the event loop."""
        return await self.job(*args, **kwargs).dispatch_async()

    def options(self, **options: Any) -> Any:
        """Return `job`, `dispatch` and `dispatch_async`, with these options of a push."""
        return provided_in_process("JobFunction.options")(self, options)


def job(target: Any = None, /, *, middleware: Any = (), failed: Any = None, **options: Any) -> Any:
    """Register a function as a job, or a dataclass or pydantic model that has `handle()`."""
    if target is None:
        return functools.partial(job, middleware=middleware, failed=failed, **options)
    if not callable(target):
        raise InvalidArgument(f"@job takes its options by name, as in @job(name={target!r}).")
    methods = {} if failed is None else {"failed": adapted(failed)}
    if callable(middleware) and not isinstance(middleware, Middleware):
        methods["middleware"], middleware = middleware, ()
    definition_checks.check_middleware(middleware)
    if isinstance(target, type):
        definition_checks.check_decorated_class(target)
        cls = adapted(target)
    else:
        definition_checks.check_function(target)
        target = JobFunction(target, cast(JobOptions, options))
        cls = target._job_class
    if methods:
        provided_in_process("job.methods")(cls, methods)
    register(cls, cast(JobOptions, options), middleware)
    return target


def _class_for(owner: JobFunction[..., Any], options: JobOptions) -> type[Dispatchable]:
    """Make the job class whose fields are the function's parameters."""
    function, signature = owner._as_job, owner._signature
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
        JOB_FUNCTION: owner._function,
        "__reduce__": reduce,
        **{p.name: default(p.default) for p in parameters if p.default is not p.empty},
    }
    return type(function.__name__, (Dispatchable,), namespace, **options)

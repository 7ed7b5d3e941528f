"""Refuses a job's definition that could not work, as it is defined, and says what to write."""

import dataclasses
import inspect
from collections.abc import Iterable
from typing import Any

from queuety_core.base.errors import InvalidArgument
from queuety_core.jobs.annotations import own_annotations
from queuety_core.model.options import JobOptions
from queuety_core.protocols import Middleware

_METHODS = ("handle", "middleware", "failed", "dispatch", "dispatch_async")


def check_subclass(cls: type) -> None:
    """Check a subclass of `Dispatchable`, before it is made a dataclass."""
    _check_field_names(cls.__qualname__, own_annotations(cls))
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


def check_decorated_class(cls: type) -> None:
    if not (dataclasses.is_dataclass(cls) or hasattr(cls, "model_fields")):
        raise InvalidArgument(f"{cls.__qualname__} must be a dataclass or a pydantic model.")
    if not callable(handle := getattr(cls, "handle", None)):
        raise InvalidArgument(f"{cls.__qualname__} needs a handle() method to be a job.")
    fields = getattr(cls, "model_fields", None) or getattr(cls, "__dataclass_fields__", ())
    _check_field_names(cls.__qualname__, fields)
    _check_not_generator(cls.__qualname__, handle)
    _check_attributes(cls)


def check_function(function: Any) -> None:
    if getattr(function, "__name__", "<lambda>") == "<lambda>":
        raise InvalidArgument(f"@job needs a function made with def, not {function!r}.")
    _check_not_generator(function.__qualname__, function)


def check_parameters(owner: str, signature: inspect.Signature) -> None:
    for parameter in signature.parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise InvalidArgument(
                f'{owner}: "{parameter}" must be a parameter that can be given '
                "by name, because a payload has named fields."
            )


def check_middleware(middleware: Any) -> None:
    if not isinstance(middleware, list | tuple) or not all(
        isinstance(layer, Middleware) and not isinstance(layer, type) for layer in middleware
    ):
        raise InvalidArgument(
            "middleware must be a list of objects that have handle(job, next), such as "
            f"[Timeout(seconds=30)], or a function that returns one, not {middleware!r}."
        )


def uses_yield(function: Any) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def yield_error(owner: str) -> InvalidArgument:
    return InvalidArgument(f"{owner} uses yield, so calling it would not run it. Return a list.")


def _check_not_generator(owner: str, function: Any) -> None:
    # A generator behind a decorator only gets a warning, since the decorator may run it.
    if uses_yield(function):
        raise yield_error(owner)


def _check_field_names(owner: str, names: Iterable[str]) -> None:
    for name in names:
        if name in _METHODS:
            raise InvalidArgument(
                f'{owner} has a field "{name}", which is the name of a job\'s method. Rename it.'
            )


def _check_attributes(cls: type) -> None:
    """Refuse a plain class attribute that looks like a setting, since it would have no effect."""
    own = own_annotations(cls)
    annotated = {name for base in cls.__mro__ for name in own_annotations(base)}
    inherited = [f.name for f in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    for name, value in [*vars(cls).items()]:
        if name in own or hasattr(value, "__get__"):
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

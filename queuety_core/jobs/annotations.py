"""Resolves a job's annotations, which may be text that names a function's local types."""

import functools
import inspect
import re
import sys
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

# From Python 3.14, reading annotations evaluates them, and raises for a name that is defined later.
# These options keep such a name as a reference, to be resolved when the job is first used.
_ANNOTATION_OPTIONS: dict[str, Any] = {}
_SIGNATURE_OPTIONS: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    from annotationlib import Format

    _ANNOTATION_OPTIONS["format"] = _SIGNATURE_OPTIONS["annotation_format"] = Format.FORWARDREF


def own_annotations(cls: type) -> dict[str, Any]:
    """Return the annotations in a class's own body, which may name what is not defined yet."""
    return inspect.get_annotations(cls, **_ANNOTATION_OPTIONS)


def signature_of(function: Callable[..., Any], follow_wrapped: bool = True) -> inspect.Signature:
    """Return a function's signature, whose annotations may name what is not defined yet."""
    return inspect.signature(function, follow_wrapped=follow_wrapped, **_SIGNATURE_OPTIONS)


def local_names(cls: type, handle: Any) -> dict[str, Any]:
    """Return the locals that a job's annotations mention. Call it as the class is defined."""
    found: dict[str, Any] = {}
    if "<locals>" not in cls.__qualname__:
        return found
    mentioned = set(re.findall(r"\w+", repr([*own_annotations(cls).values(), _returned(handle)])))
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        encloses = cls.__qualname__.startswith(f"{frame.f_code.co_qualname}.<locals>.")
        if encloses and frame.f_globals.get("__name__") == cls.__module__:
            found = {
                name: item for name, item in frame.f_locals.items() if name in mentioned
            } | found
    return found


def return_hint(function: Any, names: Mapping[str, Any]) -> Any:
    """Return the type that a function says it returns, or `Any`."""
    try:
        code = _innermost(function)
        holder = types.SimpleNamespace(__annotations__={"it": _returned(code)})
        found = typing.get_type_hints(holder, code.__globals__, dict(names), include_extras=True)
    except (NameError, AttributeError, TypeError, SyntaxError):
        return Any
    return found["it"]


def _innermost(function: Any) -> Any:
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return _innermost(function.func)
    return function if inspect.isroutine(function) else type(function).__call__


def _returned(function: Any) -> Any:
    try:
        hint = signature_of(function).return_annotation
    except (TypeError, ValueError):
        return Any
    return Any if hint is inspect.Signature.empty else hint

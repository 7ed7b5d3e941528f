"""Repeats a call to a decorated function the way its author wrote it.

A plain function cannot tell how it was given its arguments, but a decorator can: it may read
`args[0]`, or supply an argument that the caller left out.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from queuety_codec.comparing import is_same
from queuety_core import signature_of


class _NotGiven:
    def __repr__(self) -> str:
        return "<not given>"


NOT_GIVEN = _NotGiven()
"""The value, in a job object, of a required parameter that is left for a decorator to supply."""

CALL_SHAPE = "_queuety_call_shape"
"""The attribute of a job object that holds its `CallShape`."""


@dataclasses.dataclass(frozen=True)
class CallShape:
    """How the arguments of one call were given. The rest were given by keyword."""

    positional: frozenset[str] = frozenset()
    left_out: frozenset[str] = frozenset()


def arguments_of(
    job: object, function: Callable[..., Any], signature: inspect.Signature
) -> tuple[list[Any], dict[str, Any]]:
    """Return the positional and keyword arguments of the call that a job object stands for."""
    shape = getattr(job, CALL_SHAPE, CallShape())
    given = {
        name: value
        for name, parameter in signature.parameters.items()
        if (value := getattr(job, name)) is not NOT_GIVEN
        # If a deploy has changed the default, the job keeps the value that it was pushed with.
        and not (name in shape.left_out and _is_default(value, parameter.default))
    }
    keywords, positional = dict(given), []
    for name, parameter in _own_parameters(function).items():
        if name not in signature.parameters:
            break  # A plugin gives it by keyword, and so what follows must be.
        if name in shape.positional and parameter.kind is not parameter.KEYWORD_ONLY:
            positional.append(keywords.pop(name))
        elif positional or name in given or parameter.default is not parameter.empty:
            break  # Only what a decorator must supply can come before the first of them.
    return (positional, keywords) if _accepts(function, positional, keywords) else ([], given)


@functools.cache
def _own_parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return signature_of(function).parameters


def _is_default(value: Any, default: Any) -> bool:
    return value is default or is_same(default, value)


def _accepts(wrapper: Callable[..., Any], args: list[Any], kwargs: Mapping[str, Any]) -> bool:
    """Whether the outermost wrapper takes these. Some take keywords only."""
    code = getattr(wrapper, "__code__", None)
    if code is None or code.co_flags & inspect.CO_VARARGS:
        return True
    try:
        signature_of(wrapper, follow_wrapped=False).bind(*args, **kwargs)
    except TypeError:
        return False
    return True

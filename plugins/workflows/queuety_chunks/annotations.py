"""The type of one job's result, from that of the list."""

import sys
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Union

from queuety_core import signature_of


def promises_results(function: Callable[..., Any]) -> bool:
    """Whether it is annotated to return something, so that None is a mistake."""
    signature = signature_of(function)
    return signature.return_annotation not in (signature.empty, None, "None")


def result_type(function: Callable[..., Any], names: Mapping[str, Any]) -> Any:
    """Return `Vector` for `list[Vector | Exception]`, and `Any` where there is no telling."""
    holder = types.SimpleNamespace(__annotations__={"it": signature_of(function).return_annotation})
    module = getattr(sys.modules.get(function.__module__), "__dict__", {})
    try:
        hint = typing.get_type_hints(holder, module, dict(names), include_extras=True)["it"]
    except (NameError, AttributeError, TypeError, SyntaxError):
        return Any
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    is_uniform = len(arguments) == 1 or arguments[1:] == (...,)
    if not (isinstance(origin, type) and issubclass(origin, Iterable) and is_uniform):
        return Any
    is_union = typing.get_origin(arguments[0]) in (Union, types.UnionType)
    kinds = typing.get_args(arguments[0]) if is_union else arguments[:1]
    values = [it for it in kinds if not (isinstance(it, type) and issubclass(it, BaseException))]
    return Union[tuple(values)] if values else Any  # noqa: UP007

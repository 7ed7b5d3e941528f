"""Converts a value of a subclass, such as a rendered template, to the type that its field names."""

import copy
import dataclasses
import typing
from collections import abc
from datetime import date, datetime, timedelta
from decimal import Decimal
from types import UnionType
from typing import Annotated, Any, NotRequired, Required, Union
from uuid import UUID

import pydantic
from typing_extensions import is_typeddict

# Each calls the base type's own method, because a subclass may override `__str__` and the like.
_SCALARS: dict[type, abc.Callable[[Any], Any]] = {
    bool: bool,
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
    bytes: bytes.__bytes__,
    Decimal: Decimal,
    UUID: lambda value: UUID(int=value.int),
    datetime: lambda value: datetime.combine(datetime.date(value), datetime.timetz(value)),
    date: lambda value: date(value.year, value.month, value.day),
    timedelta: timedelta.__pos__,
}
_ARRIVES_AS: dict[Any, type] = {
    **dict.fromkeys([dict, abc.Mapping, abc.MutableMapping], dict),
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence], list),
    **dict.fromkeys([set, abc.MutableSet], set),
    **dict.fromkeys([frozenset, abc.Set], frozenset),
    tuple: tuple,
}


def builtin_for(value: Any) -> Any:
    """Return the built-in value that a numpy scalar or lazy text stands for, or else the value."""
    kind = type(value)
    if kind.__module__ == "numpy":
        # Not numpy's dates and durations, whose `item()` may be a bare count of nanoseconds.
        is_scalar = getattr(value, "shape", None) == () and hasattr(value, "dtype")
        return value.item() if is_scalar and value.dtype.kind in "biufSU" else value
    if not isinstance(value, str) and hasattr(kind, "casefold"):
        return str(value)  # It has the methods of text, as Django's lazy translations do.
    return value


def as_annotated(value: Any, annotation: Any) -> Any:
    """Return the value with each part as its annotated type. What does not fit stays as it is."""
    members = _members(annotation)
    if Any in members:
        return value
    value = builtin_for(value)
    fitting = [member for member in members if isinstance(value, _class_of(member))]
    if not fitting:
        return value
    member = next((m for m in fitting if _class_of(m) is type(value)), fitting[0])
    kind, arguments = _class_of(member), typing.get_args(member)
    if kind in _SCALARS:
        # A bool is an int, and a datetime a date, but taking one for the other is a mistake.
        nearest = next(base for base in type(value).__mro__ if base in _SCALARS)
        if nearest is kind and type(value) is not kind:
            plain = _SCALARS[kind](value)
            # A subclass may hold more than its base can, as pandas' nanoseconds do.
            return plain if value == plain else value
    elif is_typeddict(member):
        hints = _hints(member)
        return {key: as_annotated(item, hints.get(key, Any)) for key, item in value.items()}
    elif kind in _ARRIVES_AS and not isinstance(value, str | bytes):
        return _collection(value, _ARRIVES_AS[kind], arguments)
    elif kind is type(value):
        return _record(value)
    return value


def _members(annotation: Any) -> list[Any]:
    """Return the types that an annotation allows, without unions, aliases and metadata."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (Union, UnionType):
        return [member for argument in arguments for member in _members(argument)]
    if origin in (Annotated, Required, NotRequired):
        return _members(arguments[0])
    if origin is typing.Literal:
        return [type(argument) for argument in arguments]
    for attribute in ("__supertype__", "__value__"):  # Of a NewType, and of a `type` statement.
        if hasattr(annotation, attribute):
            return _members(getattr(annotation, attribute))
    return [annotation]


def _class_of(member: Any) -> type:
    kind = typing.get_origin(member) or member
    if is_typeddict(kind):
        return dict
    return kind if isinstance(kind, type) else type(None)


def _collection(value: Any, kind: type, arguments: tuple[Any, ...]) -> Any:
    if kind is dict:
        keys, items = arguments or (Any, Any)
        return {as_annotated(key, keys): as_annotated(item, items) for key, item in value.items()}
    if kind is tuple and ... not in arguments and len(arguments) == len(value):
        return tuple(map(as_annotated, value, arguments))
    return kind(as_annotated(item, arguments[0] if arguments else Any) for item in value)


def _record(value: Any) -> Any:
    if isinstance(value, pydantic.BaseModel):
        hints = {name: field.annotation for name, field in type(value).model_fields.items()}
    elif dataclasses.is_dataclass(value):
        declared = _hints(type(value))
        hints = {field.name: declared.get(field.name, Any) for field in dataclasses.fields(value)}
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        declared = _hints(type(value))
        return type(value)(*map(as_annotated, value, (declared.get(f, Any) for f in value._fields)))
    else:
        return value
    converted = copy.copy(value)
    for name, hint in hints.items():
        if hasattr(value, name):
            object.__setattr__(converted, name, as_annotated(getattr(value, name), hint))
    return converted


def _hints(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls)
    except NameError:  # Its annotations name a function's local types. Its values stay as they are.
        return {}
